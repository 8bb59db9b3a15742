import { Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { hasCode, PlatformError } from '../../../api/errors.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { idOf, keyOf, type ResourceId } from '../../../api/resources/identity.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { StatusRecords } from '../../storage/resources/status-records.js';
import { Peers } from '../peers/peers.js';
import { type Sealed, SecretCipher } from './secret-cipher.js';

const TOPIC = 'trials';
/** One secret can have this many trials at once. */
const MAX_TRIALS = 4;
const LOADS_AT_ONCE = 3;
/** All functions of one trial together must load within this time. */
const TRIAL_MS = 10 * 60_000;

interface Trial {
  id: string;
  expires: number;
  values: Sealed;
}

/** Tries a secret's functions with values that are not stored yet. They wait in the store, where any controller finds them. */
@Injectable()
export class SecretTrials {
  constructor(
    private readonly resources: ResourceStore,
    private readonly records: StatusRecords,
    private readonly cipher: SecretCipher,
    private readonly peers: Peers,
  ) {}

  /** Throws unless the live version of each function that uses the secret loads with these values. */
  async run(secret: ResourceId, values: Record<string, string>): Promise<void> {
    const users = (await this.resources.list('function', secret.namespace)).items
      .filter(({ secrets, liveUid }) => liveUid !== undefined && secrets.includes(secret.name))
      .map(({ metadata }) => metadata);
    if (users.length === 0) return;
    const trial = { id: randomUUID(), expires: Date.now() + TRIAL_MS, values: this.cipher.seal(secret, values) };
    await this.update(secret, (trials) => {
      if (trials.length < MAX_TRIALS) return [...trials, trial];
      throw new PlatformError(
        'too_many_requests',
        `${MAX_TRIALS} changes to "${secret.name}" are being tried already.`,
      );
    });
    const signal = AbortSignal.timeout(TRIAL_MS);
    try {
      while (users.length > 0) {
        await Promise.all(users.splice(0, LOADS_AT_ONCE).map((user) => this.load(user, secret, trial.id, signal)));
      }
    } finally {
      await this.update(secret, (trials) => trials.filter(({ id }) => id !== trial.id));
    }
  }

  /** Finds a trial among these secrets, and returns its values by the secret's name. */
  async valuesOf(id: string, namespace: string, secrets: string[]): Promise<Map<string, Record<string, string>>> {
    for (const secret of secrets.map((name) => ({ namespace, name }))) {
      const trial = (await this.records.get<Trial[]>(keyOf('secret', secret), TOPIC))?.find((one) => one.id === id);
      const values = trial && this.cipher.open(secret, trial.values);
      if (values) return new Map([[secret.name, values]]);
    }
    throw new PlatformError('unauthorized', 'The ticket is for a trial that has ended.');
  }

  private async load(ref: VersionRef, secret: ResourceId, trial: string, signal: AbortSignal): Promise<void> {
    try {
      await this.peers.poolManager.trial({ ...idOf(ref), uid: ref.uid, trial }, { signal, timeoutMs: 0 });
    } catch (error) {
      // The function may have been deleted meanwhile.
      if (hasCode(error, 'not_found') && !(await this.exists(ref))) return;
      if (!(error instanceof PlatformError)) throw error;
      const outcome = error.code === 'function_load_failed' ? 'does not load' : 'could not be tried';
      const detail = `"${secret.name}" was not changed, since the function "${ref.name}" ${outcome} with the new values: ${error.message}`;
      throw new PlatformError(error.code, detail, { functionStack: error.functionStack });
    }
  }

  private exists(ref: VersionRef): Promise<boolean> {
    return this.resources.get(keyOf('function', ref), ref.uid).then(
      () => true,
      (error: unknown) => !hasCode(error, 'not_found'),
    );
  }

  private update(secret: ResourceId, next: (trials: Trial[]) => Trial[]): Promise<unknown> {
    return this.records.swap<Trial[]>(keyOf('secret', secret), TOPIC, (trials = []) =>
      next(trials.filter(({ expires }) => expires > Date.now())),
    );
  }
}
