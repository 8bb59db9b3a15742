import { expect } from '@jest/globals';
import { pass, startPoolManager } from './harness.js';

/** Starts a pool manager with a router, whose environment `node` serves every namespace. */
export async function startTeams(options: Parameters<typeof startPoolManager>[0] = {}) {
  const pm = await startPoolManager(options);
  const router = pm.connectRouter();
  return {
    ...{ pm, router },

    async setQuota(namespace: string, instances: number) {
      pm.controller.put('namespace', namespace, { quota: { instances } });
      await pass(0);
    },

    /** Keeps a call running on each of a version's instances, with so many more waiting, until the result is called. */
    keepBusy(ref, queued = 0) {
      const report = () => {
        const inFlight = Object.fromEntries((router.sets.get(ref.uid) ?? []).map((id) => [id, 1]));
        router.has(ref, { inFlight, queued, calls: 1 });
      };
      const timer = setInterval(report, 100);
      report();
      return () => {
        clearInterval(timer);
        router.has(ref, {});
      };
    },

    /** Expects a lookup to get an instance within a time. */
    async expectServed(ref, withinMs: number) {
      const start = performance.now();
      expect(await pm.lookUp(ref)).toMatch(/^i\d+$/);
      expect(performance.now() - start).toBeLessThan(withinMs);
    },

    /** Returns a function that tells the most instances that a namespace has had at once from now on. */
    watchPeak(namespace: string) {
      const { backend } = pm;
      const { load } = backend;
      let peak = 0;
      backend.load = (...args) => {
        const alive = backend.orders.filter(
          (order) => order.namespace === namespace && backend.instances.has(order.id),
        );
        peak = Math.max(peak, alive.length);
        return load(...args);
      };
      return () => peak;
    },
  };
}
