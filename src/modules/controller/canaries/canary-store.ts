import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { Canary, type CanaryTarget } from '../../../api/resources/canary.js';
import type { View } from '../../../api/resources/kinds.js';
import { type Current, KEY, type Ledger, type Reference } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';
import type { ResourceChange } from '../../storage/resources/resource-change.js';
import { KindStore } from '../crud/kind-store.js';
import { functionReference } from '../crud/rules.js';
import type { Write } from '../crud/write.js';
import type { FunctionVersion } from '../functions/function-version.js';
import { readTrial } from './read-trial.js';
import { isActive, nextStep, type Progress, type Standing, type Totals, WAITING } from './steps.js';

type Data = Progress | undefined;

@Injectable()
export class CanaryStore extends KindStore<'canary', Data> {
  readonly kind = 'canary';
  protected readonly type = Canary;

  /**
   * Takes the step that is due, if any, and gives the canary's new standing. The totals are asked for inside the
   * transaction, so they are never older than those that another controller has stored.
   */
  async advance(
    name: string,
    totalsOf: (target: CanaryTarget) => Promise<Totals | undefined>,
  ): Promise<Standing | undefined> {
    const { result } = await this.change(name, async (change) => {
      const version = await change.version();
      const { resource, data: progress } = version;
      const trial = await readTrial(change.transaction, resource.function);
      if (trial.version === 'ready') trial.totals = await totalsOf(resource.function);
      const next = nextStep(resource, { status: resource.status, progress }, trial, Date.now());
      if (typeof next === 'object') {
        change.put({ ...version, resource: { ...resource, status: next.status }, data: next.progress });
        if (!isActive(next.status)) await this.release(change, resource);
      }
      return { next, resource };
    });
    if (result.next !== 'promote') return result.next;
    await this.promote(result.resource);
    return this.advance(name, totalsOf);
  }

  protected override references(canary: View<'canary'>): Reference[] {
    return [functionReference('function', canary.function)];
  }

  protected override async prepare({ change, resource }: Write<'canary', Data>): Promise<{ data: Data }> {
    const { transaction } = change;
    const old = change.exists ? await change.version() : undefined;
    const ledger = await transaction.get<Ledger>(KEY.ledger('function', resource.function.name));
    const given: Partial<CanaryTarget> = resource.function;
    // A function or a version that is missing is reported by the check of references.
    const target = { name: resource.function.name, uid: given.uid ?? ledger?.entries.at(-1)?.uid ?? '' };
    resource.function = target;

    if (old?.resource.function.uid === target.uid) {
      resource.status = old.resource.status;
      return { data: old.data };
    }
    if (ledger) await checkTarget(transaction, target, ledger);
    if (old) await this.release(change);
    const holder = await transaction.get<string>(KEY.activeCanary(target.name));
    if (holder !== undefined && holder !== change.name) {
      const detail = `The function "${target.name}" already has the active canary "${holder}". Wait for it, or delete it.`;
      throw new PlatformError('already_exists', detail);
    }
    transaction.put(KEY.activeCanary(target.name), change.name);
    resource.status = WAITING;
    return { data: undefined };
  }

  /** Frees its function for another canary. */
  protected override async release(change: ResourceChange<'canary', Data>, before?: View<'canary'>): Promise<void> {
    const { status, function: target } = before ?? (await change.version()).resource;
    if (isActive(status)) change.transaction.delete(KEY.activeCanary(target.name));
  }

  /** Only while the canary is as it was: once its deletion has been answered, its version never becomes live. */
  private async promote({ metadata, function: target }: View<'canary'>): Promise<void> {
    await this.resources.change('function', target.name, async (change) => {
      const canary = await change.transaction.get<Current<'canary'>>(KEY.current('canary', metadata.name));
      if (canary?.version.resource.metadata.uid === metadata.uid) change.promote(target.uid);
    });
  }
}

async function checkTarget(transaction: Transaction, target: CanaryTarget, { liveUid }: Ledger): Promise<void> {
  const refuse = (field: string, message: string): never => {
    throw PlatformError.invalid({ field: `function.${field}`, message });
  };
  if (liveUid === undefined) refuse('name', 'has no live version to share calls with; deploy one without a canary');
  const { version } = await readTrial(transaction, target);
  if (version === 'overtaken') refuse('uid', 'is older than the live version; roll the function back instead');
  if (version !== 'pending') return;
  const stored = await transaction.peek<FunctionVersion>(KEY.version('function', target.name, target.uid));
  if (stored?.data.promote) refuse('uid', 'becomes live by itself when it is ready; write it with ?promote=false');
}
