import { Injectable } from '@nestjs/common';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter, Gauge } from 'prom-client';
import type { ErrorCode } from '../../../api/errors.js';
import { Metrics } from '../../platform/metrics/metrics.js';
import { FunctionCatalog } from '../routes/function-catalog.js';
import { MutableRouter } from '../routes/mutable-router.js';
import { FAMILIES, FunctionSeries, type ServiceLoad } from './function-series.js';
import { Histogram } from './histogram.js';

/** Functions rendered between two turns of the event loop. */
const SLICE = 100;

interface LiveState {
  servicesOf(name: string): ServiceLoad[];
  connected(): boolean;
}

/** The router's metrics. Series by function are plain counters of our own: a registry renders all its series at once. */
@Injectable()
export class RouterMetrics {
  private readonly functions = new Map<string, FunctionSeries>();
  private readonly unrouted: Counter<'code'>;
  private live: LiveState | undefined;

  constructor(
    metrics: Metrics,
    router: MutableRouter,
    private readonly catalog: FunctionCatalog,
  ) {
    const registers = [metrics.registry];
    const gauge = (name: string, help: string, read: () => number): void => {
      const metric: Gauge = new Gauge({ name, help, registers, collect: () => metric.set(read()) });
    };
    gauge('fission_router_routes', 'Routes in force.', () => router.size);
    gauge('fission_router_pool_manager_connected', '1 while instance sets arrive from the pool manager.', () =>
      Number(this.live?.connected() ?? false),
    );
    this.unrouted = new Counter({
      name: 'fission_router_unrouted_total',
      help: 'Requests that were refused before they had a function, by error code.',
      labelNames: ['code'],
      registers,
    });
    metrics.addSource(() => this.render());
    catalog.onChange((name) => {
      if (!catalog.has(name)) this.functions.delete(name);
    });
  }

  watch(live: LiveState): void {
    this.live = live;
  }

  /** A function's series start with its first call, and a call that outlives its function brings none back. */
  of(name: string): FunctionSeries | undefined {
    let series = this.functions.get(name);
    if (!series && this.catalog.has(name)) this.functions.set(name, (series = new FunctionSeries(name)));
    return series;
  }

  countColdStart(name: string, ms: number): void {
    const series = this.of(name);
    if (series) (series.coldStarts ??= new Histogram()).observe(ms);
  }

  countUnrouted(code: ErrorCode): void {
    this.unrouted.inc({ code });
  }

  private async *render(): AsyncGenerator<string> {
    for (const { name, type, help, lines } of FAMILIES) {
      let text = `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
      let rendered = 0;
      for (const series of this.functions.values()) {
        text += lines(name, series, this.live?.servicesOf(series.name) ?? []);
        if (++rendered % SLICE !== 0) continue;
        yield text;
        text = '';
        await nextTurn();
      }
      yield text;
    }
  }
}
