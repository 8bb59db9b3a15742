import type { PoolInfo } from '../../api/protocol/observations.js';
import { installationId } from '../../api/resources/identity.js';
import { note } from '../output/terminal.js';
import type { Api } from './api.js';

const CHECK_MS = 2000;

/** Returns a function for a waiting command to call often. It says why the pool has no instance, once for each reason. */
export function obstacleShower(api: Api): (environment: { name: string }) => Promise<void> {
  let checkedAt = Date.now();
  let shown: string | undefined;
  return async (environment) => {
    if (Date.now() - checkedAt < CHECK_MS) return;
    checkedAt = Date.now();
    // The reason is a courtesy, and the wait goes on without it.
    const pool = await api
      .json<PoolInfo>(api.path('environment', installationId(environment.name), 'pool'))
      .catch(() => undefined);
    if (pool?.problem === undefined || pool.problem === shown) return;
    note(`Waiting for an instance. ${(shown = pool.problem)}`);
  };
}
