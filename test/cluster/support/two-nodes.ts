import { expect } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TestCluster } from './cluster.mjs';
import type { Release } from './release.mjs';
import { inTime } from './suite.js';

export const [FIRST, SECOND] = ['node', 'node2'];
const ROLES = ['etcd', 'controller', 'poolmgr', 'router'];

export interface Pod {
  name: string;
  node: string;
  ip: string;
}

const isReady = ({ metadata, status }: any) =>
  !metadata.deletionTimestamp && status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');

/** Places a release's pods on the two nodes of the throw-away cluster. The first has the control plane and the tests. */
export class TwoNodes {
  constructor(
    private readonly cluster: TestCluster,
    private readonly release: Release,
  ) {}

  /** A role's pods, once it has as many as it should and all are ready. */
  pods(role: string): Promise<Pod[]> {
    return inTime(async () => {
      const pods = await this.release.rolePods(role);
      expect({ role, ready: pods.map(isReady) }).toEqual({ role, ready: Array(this.replicas(role)).fill(true) });
      return pods.map(({ metadata, spec, status }) => ({ name: metadata.name, node: spec.nodeName, ip: status.podIP }));
    });
  }

  async pod(role: string, node: string): Promise<Pod> {
    return (await this.pods(role)).find((pod) => pod.node === node) as Pod;
  }

  nodeOf(pod: string): Promise<string> {
    return inTime(async () => (await this.cluster.get('pod', pod)).spec.nodeName ?? false);
  }

  /** Has the pods that are made during `action` start on one node. */
  async scheduleOn<T>(node: string, action: () => Promise<T>): Promise<T> {
    const other = node === FIRST ? SECOND : FIRST;
    await this.cluster.kubectl(['cordon', other]);
    try {
      return await action();
    } finally {
      await this.cluster.kubectl(['uncordon', other]);
    }
  }

  /** Leaves exactly one pod of each role on the second node. The chart's spreading is a wish, and may give two of etcd. */
  async spread() {
    for (const role of ROLES) {
      for (;;) {
        const pods = await this.pods(role);
        const count = pods.filter(({ node }) => node === SECOND).length;
        if (count === 1) break;
        const to = count === 0 ? SECOND : FIRST;
        await this.scheduleOn(to, async () => {
          await this.cluster.kubectl(['delete', 'pod', (pods.find(({ node }) => node !== to) as Pod).name]);
          await this.pods(role);
        });
      }
    }
  }

  /** Has the pool manager on this node act. The other one's replacement may win the Lease, and is then deleted too. */
  async actOn(node: string) {
    const wanted = await this.pod('poolmgr', node);
    for (let deleted = 0; ; deleted++) {
      const holder = await inTime(async () => (await this.release.leaseHolder()) ?? false);
      if (holder === wanted.name) return;
      expect(deleted).toBeLessThan(10);
      await this.scheduleOn(node === FIRST ? SECOND : FIRST, async () => {
        await this.cluster.kubectl(['delete', 'pod', holder]);
        await this.pods('poolmgr');
      });
    }
  }

  /**
   * Renews the second node's Lease during `action`, so that Kubernetes never learns of its loss: its pods stay ready,
   * and Services keep sending to them. On any cluster that is so for the first 40 s or more.
   */
  async unnoticed<T>(action: () => Promise<T>): Promise<T> {
    const done = new AbortController();
    const renew = async () => {
      while (!done.signal.aborted) {
        const patch = JSON.stringify({ spec: { renewTime: new Date().toISOString().replace('Z', '000Z') } });
        await this.cluster.kubectl(['patch', 'lease', SECOND, '-n', 'kube-node-lease', '--type=merge', '-p', patch]);
        await sleep(8000, undefined, { signal: done.signal }).catch(() => {});
      }
    };
    const [result] = await Promise.all([action().finally(() => done.abort()), renew()]);
    return result;
  }

  private replicas(role: string): number {
    return this.release.values[role].replicas;
  }
}
