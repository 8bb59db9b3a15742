import type { ErrorCode } from '../../../api/errors.js';
import type { ResourceId } from '../../../api/resources/identity.js';
import { type Family, functionLabels, type Sample } from '../../platform/metrics/exposition.js';

/** A call is counted under this status when its caller left before any answer. */
export const CLIENT_CLOSED = 0;

const STATUS_CLASSES = ['none', '1xx', '2xx', '3xx', '4xx'];
const BUCKETS_MS = [1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000];
const BOUNDS = [...BUCKETS_MS.map((ms) => String(ms / 1000)), '+Inf'];

/** Counts durations. The buckets become cumulative only when they are rendered, which keeps `observe` cheap. */
export class Histogram {
  private readonly buckets = new Array<number>(BOUNDS.length).fill(0);
  private sumMs = 0;

  observe(ms: number): void {
    let index = 0;
    while (ms > (BUCKETS_MS[index] ?? Infinity)) index++;
    this.buckets[index] = (this.buckets[index] ?? 0) + 1;
    this.sumMs += ms;
  }

  samples(labels: string): Sample[] {
    let count = 0;
    const buckets = BOUNDS.map((bound, index): Sample => [
      `${labels},le="${bound}"`,
      (count += this.buckets[index] ?? 0),
      '_bucket',
    ]);
    return [...buckets, [labels, this.sumMs / 1000, '_sum'], [labels, count, '_count']];
  }
}

/** Holds one function's counters. Every label but the function's own comes from a short fixed list. */
export class FunctionSeries {
  readonly labels: string;
  readonly calls = new Map<string, number>();
  readonly errors = new Map<string, number>();
  readonly duration = new Histogram();
  coldStarts: Histogram | undefined;
  retries = 0;

  constructor(readonly id: ResourceId) {
    this.labels = functionLabels(id);
  }

  countCall(status: number, code: ErrorCode | undefined, ms: number): void {
    increment(this.calls, STATUS_CLASSES[Math.floor(status / 100)] ?? '5xx');
    if (code) increment(this.errors, code);
    this.duration.observe(ms);
  }
}

export interface ServiceLoad {
  readonly inFlight: number;
  readonly queue: { readonly size: number };
}

export const FAMILIES: (Family & { samples: (series: FunctionSeries, services: ServiceLoad[]) => Sample[] })[] = [
  {
    name: 'fission_router_calls_total',
    type: 'counter',
    help: 'Calls that have ended, by class of status; "none" if the caller left first.',
    samples: ({ labels, calls }) => [...calls].map(([status, count]) => [`${labels},status="${status}"`, count]),
  },
  {
    name: 'fission_router_errors_total',
    type: 'counter',
    help: "Calls that ended in one of the platform's errors, by its code.",
    samples: ({ labels, errors }) => [...errors].map(([code, count]) => [`${labels},code="${code}"`, count]),
  },
  {
    name: 'fission_router_retries_total',
    type: 'counter',
    help: 'Times that a call was sent again, having never reached user code.',
    samples: ({ labels, retries }) => [[labels, retries]],
  },
  {
    name: 'fission_router_call_duration_seconds',
    type: 'histogram',
    help: "From a call's arrival to the head of its answer.",
    samples: ({ labels, duration }) => duration.samples(labels),
  },
  {
    name: 'fission_router_cold_start_duration_seconds',
    type: 'histogram',
    help: 'Lookups that waited for the function to load.',
    samples: ({ labels, coldStarts }) => coldStarts?.samples(labels) ?? [],
  },
  {
    name: 'fission_router_calls_in_flight',
    type: 'gauge',
    help: 'Calls on instances now, open WebSockets included.',
    samples: ({ labels }, services) => [[labels, services.reduce((sum, { inFlight }) => sum + inFlight, 0)]],
  },
  {
    name: 'fission_router_queue_depth',
    type: 'gauge',
    help: 'Calls that wait for an instance now.',
    samples: ({ labels }, services) => [[labels, services.reduce((sum, { queue }) => sum + queue.size, 0)]],
  },
];

function increment(counts: Map<string, number>, key: string): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}
