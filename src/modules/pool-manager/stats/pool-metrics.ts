import { Injectable } from '@nestjs/common';
import { Counter, Gauge, Histogram } from 'prom-client';
import { functionLabels, renderFamily, type Sample } from '../../platform/metrics/exposition.js';
import { Metrics } from '../../platform/metrics/metrics.js';
import { BuildQueue } from '../builds/build-queue.js';
import { Versions } from '../instances/versions.js';
import { Pools } from '../pools/pools.js';
import { RouterHub } from '../routers/router-hub.js';
import { FunctionStatistics } from './function-statistics.js';

const render = (name: string, help: string, samples: Iterable<Sample>): AsyncGenerator<string> =>
  renderFamily({ name, help, type: name.endsWith('_total') ? 'counter' : 'gauge' }, samples);

/** Supplies `/metrics`. Series by function or environment are read from the state, and go with it. */
@Injectable()
export class PoolMetrics {
  private readonly leading: Gauge;

  constructor(
    metrics: Metrics,
    hub: RouterHub,
    builds: BuildQueue,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly statistics: FunctionStatistics,
  ) {
    const registers = [metrics.registry];
    const coldStarts = new Histogram({
      name: 'fission_poolmgr_cold_start_seconds',
      help: 'Time from a lookup that found no instance to one that serves.',
      buckets: [0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
      registers,
    });
    versions.on('coldStart', (_ref, waitedMs) => coldStarts.observe(waitedMs / 1000));
    const ended = new Counter({
      name: 'fission_poolmgr_instances_ended_total',
      help: 'Claimed instances that ended, by reason.',
      labelNames: ['reason'],
      registers,
    });
    versions.on('instanceEnded', (reason) => ended.inc({ reason }));
    const built = new Counter({
      name: 'fission_poolmgr_steps_total',
      help: 'Builds and verifications, by outcome.',
      labelNames: ['step', 'outcome'],
      registers,
    });
    builds.on('ended', ({ step, error }) => built.inc({ step, outcome: error === undefined ? 'succeeded' : 'failed' }));
    this.leading = new Gauge({ name: 'fission_poolmgr_leader', help: '1 if it acts, 0 if it stands by.', registers });
    const routers: Gauge = new Gauge({
      name: 'fission_poolmgr_routers',
      help: 'Routers that are connected.',
      registers,
      collect: () => routers.set(hub.connected),
    });
    metrics.addSource(() => this.largeSets());
  }

  becameLeader(): void {
    this.leading.set(1);
  }

  private async *largeSets(): AsyncGenerator<string> {
    yield* render('fission_poolmgr_cold_starts_total', 'Cold starts.', this.totals('coldStarts'));
    yield* render('fission_poolmgr_load_failures_total', 'Loads that failed.', this.totals('loadFailures'));
    yield* render('fission_poolmgr_instances', 'Claimed instances.', this.instances());
    const pools = this.pools.all().filter(({ environment }) => environment);
    const sizes = (field: 'ready' | 'desired'): Sample[] =>
      pools.map(({ id, info }) => [`environment="${id.name}"`, info[field]]);
    yield* render('fission_poolmgr_pool_ready', 'Generic instances that can be claimed.', sizes('ready'));
    yield* render('fission_poolmgr_pool_desired', 'Generic instances that a pool should have.', sizes('desired'));
  }

  private *totals(field: 'coldStarts' | 'loadFailures'): Iterable<Sample> {
    for (const totals of this.statistics.allTotals()) yield [functionLabels(totals.id), totals[field]];
  }

  private instances(): Iterable<Sample> {
    const counts = new Map<string, number>();
    for (const { version, state } of this.versions.instances()) {
      if (version.deleted) continue;
      const labels = `${functionLabels(version.ref)},state="${state}"`;
      counts.set(labels, (counts.get(labels) ?? 0) + 1);
    }
    return counts;
  }
}
