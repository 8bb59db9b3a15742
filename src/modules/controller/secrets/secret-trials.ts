import { Inject, Injectable } from '@nestjs/common';
import { randomUUID } from 'node:crypto';
import { PoolManagerClient } from '../../../api/clients/pool-manager-client.js';
import { hasCode, PlatformError } from '../../../api/errors.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { StatusRecords } from '../../storage/resources/status-records.js';
import { type Sealed, SecretCipher } from './secret-cipher.js';

const TOPIC = 'trials';
/** Of one secret. */
const MAX_TRIALS = 4;
const LOADS_AT_ONCE = 3;
/** For all functions of one trial together. */
const TRIAL_MS = 10 * 60_000;

interface Trial {
  id: string;
  expires: number;
  values: Sealed;
}

/** Tries a secret's functions with values that are not stored yet. They wait in the store, where any controller finds them. */
@Injectable()
export class SecretTrials {
  private readonly poolManager: PoolManagerClient;

  constructor(
    private readonly resources: ResourceStore,
    private readonly records: StatusRecords,
    private readonly cipher: SecretCipher,
    @Inject(CONFIG) { poolmgrUrl, token }: Config,
  ) {
    this.poolManager = new PoolManagerClient(poolmgrUrl, token);
  }

  /** Throws unless the live version of each function that uses the secret loads with these values. */
  async run(secret: string, values: Record<string, string>): Promise<void> {
    const users = (await this.resources.list('function')).items
      .filter(({ secrets, liveUid }) => liveUid !== undefined && secrets.includes(secret))
      .map(({ metadata }) => metadata);
    if (users.length === 0) return;
    const trial = { id: randomUUID(), expires: Date.now() + TRIAL_MS, values: this.cipher.seal(secret, values) };
    await this.update(secret, (trials) => {
      if (trials.length < MAX_TRIALS) return [...trials, trial];
      throw new PlatformError('too_many_requests', `${MAX_TRIALS} changes to "${secret}" are being tried already.`);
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

  /** The values on trial, by the name of their secret, which is one of these. */
  async valuesOf(id: string, secrets: string[]): Promise<Map<string, Record<string, string>>> {
    for (const secret of secrets) {
      const trial = (await this.records.get<Trial[]>('secret', secret, TOPIC))?.find((one) => one.id === id);
      const values = trial && this.cipher.open(secret, trial.values);
      if (values) return new Map([[secret, values]]);
    }
    throw new PlatformError('unauthorized', 'The ticket is for a trial that has ended.');
  }

  private async load({ name, uid }: VersionRef, secret: string, trial: string, signal: AbortSignal): Promise<void> {
    try {
      await this.poolManager.trial({ name, uid, trial }, { signal, timeoutMs: 0 });
    } catch (error) {
      // The function may have been deleted meanwhile.
      if (hasCode(error, 'not_found') && !(await this.exists(name, uid))) return;
      if (!(error instanceof PlatformError)) throw error;
      const outcome = error.code === 'function_load_failed' ? 'does not load' : 'could not be tried';
      const detail = `"${secret}" was not changed, since the function "${name}" ${outcome} with the new values: ${error.message}`;
      throw new PlatformError(error.code, detail, { functionStack: error.functionStack });
    }
  }

  private exists(name: string, uid: string): Promise<boolean> {
    return this.resources.get('function', name, uid).then(
      () => true,
      (error: unknown) => !hasCode(error, 'not_found'),
    );
  }

  private update(secret: string, next: (trials: Trial[]) => Trial[]): Promise<unknown> {
    return this.records.swap<Trial[]>('secret', secret, TOPIC, (trials = []) =>
      next(trials.filter(({ expires }) => expires > Date.now())),
    );
  }
}
