import { Injectable } from '@nestjs/common';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter, Gauge, Histogram } from 'prom-client';
import { Metrics } from '../../platform/metrics/metrics.js';
import type { DrainReason } from '../instances/instance.js';
import { Versions } from '../instances/versions.js';
import { Pools } from '../pools/pools.js';
import { RouterHub } from '../routers/router-hub.js';
import { FunctionStatistics } from './function-statistics.js';

/** Series rendered between two turns of the event loop. */
const SLICE = 500;

/** Labels as text, and a value. Names of resources are DNS labels, so they need no escaping. */
type Series = [labels: string, value: number];

async function* render(name: string, help: string, series: Iterable<Series>): AsyncGenerator<string> {
  let text = `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n`;
  let count = 0;
  for (const [labels, value] of series) {
    text += `${name}{${labels}} ${value}\n`;
    if (++count % SLICE > 0) continue;
    yield text;
    text = '';
    await nextTurn();
  }
  yield text;
}

/** The pool manager's `/metrics`. Series by function or environment are read from the state, and so go with it. */
@Injectable()
export class PoolMetrics {
  private readonly coldStarts: Histogram;
  private readonly ended: Counter<'reason'>;
  private readonly steps: Counter<'step' | 'outcome'>;
  private readonly leading: Gauge;

  constructor(
    metrics: Metrics,
    hub: RouterHub,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly statistics: FunctionStatistics,
  ) {
    const registers = [metrics.registry];
    this.coldStarts = new Histogram({
      name: 'fission_poolmgr_cold_start_seconds',
      help: 'Time from a lookup that found no instance to one that serves.',
      buckets: [0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
      registers,
    });
    this.ended = new Counter({
      name: 'fission_poolmgr_instances_ended_total',
      help: 'Claimed instances that ended, by reason.',
      labelNames: ['reason'],
      registers,
    });
    this.steps = new Counter({
      name: 'fission_poolmgr_steps_total',
      help: 'Builds and verifications, by outcome.',
      labelNames: ['step', 'outcome'],
      registers,
    });
    this.leading = new Gauge({ name: 'fission_poolmgr_leader', help: '1 if it acts, 0 if it stands by.', registers });
    const routers: Gauge = new Gauge({
      name: 'fission_poolmgr_routers',
      help: 'Routers that are connected.',
      registers,
      collect: () => routers.set(hub.connected),
    });
    metrics.addSource(() => this.largeSets());
  }

  coldStart(ms: number): void {
    this.coldStarts.observe(ms / 1000);
  }

  instanceEnded(reason: DrainReason | 'died'): void {
    this.ended.inc({ reason });
  }

  stepEnded(step: string, succeeded: boolean): void {
    this.steps.inc({ step, outcome: succeeded ? 'succeeded' : 'failed' });
  }

  becameLeader(): void {
    this.leading.set(1);
  }

  private async *largeSets(): AsyncGenerator<string> {
    yield* render('fission_poolmgr_cold_starts_total', 'Cold starts.', this.totals('coldStarts'));
    yield* render('fission_poolmgr_load_failures_total', 'Loads that failed.', this.totals('loadFailures'));
    yield* render('fission_poolmgr_instances', 'Claimed instances.', this.instances());
    const pools = this.pools.all().filter(({ environment }) => environment);
    const sizes = (field: 'ready' | 'desired'): Series[] =>
      pools.map(({ name, info }) => [`environment="${name}"`, info[field]]);
    yield* render('fission_poolmgr_pool_ready', 'Generic instances that can be claimed.', sizes('ready'));
    yield* render('fission_poolmgr_pool_desired', 'Generic instances that a pool should have.', sizes('desired'));
  }

  private *totals(field: 'coldStarts' | 'loadFailures'): Iterable<Series> {
    for (const [name, totals] of this.statistics.totals) yield [`function="${name}"`, totals[field]];
  }

  private instances(): Iterable<Series> {
    const counts = new Map<string, number>();
    for (const { name, instances } of this.versions.all()) {
      for (const { state } of instances) {
        const labels = `function="${name}",state="${state}"`;
        counts.set(labels, (counts.get(labels) ?? 0) + 1);
      }
    }
    return counts;
  }
}
