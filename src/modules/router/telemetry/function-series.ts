import type { ErrorCode } from '../../../api/errors.js';
import { Histogram, LATENCY_BUCKETS_MS } from './histogram.js';

/** The status that a call is counted under when its caller left before any answer. */
export const HUNG_UP = 0;

/** One function's counters. Every label but its name comes from a short fixed list. */
export class FunctionSeries {
  /** Names are DNS labels, which need no escaping. */
  readonly label: string;
  readonly calls = new Map<string, number>();
  readonly errors = new Map<string, number>();
  readonly duration = new Histogram();
  coldStarts: Histogram | undefined;
  retries = 0;

  constructor(readonly name: string) {
    this.label = `function="${name}"`;
  }

  countCall(status: number, code: ErrorCode | undefined, ms: number): void {
    increment(this.calls, STATUS_CLASSES[Math.floor(status / 100)] ?? '5xx');
    if (code) increment(this.errors, code);
    this.duration.observe(ms);
  }
}

export interface ServiceLoad {
  readonly running: number;
  readonly queue: { readonly size: number };
}

interface Family {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  lines: (name: string, series: FunctionSeries, services: ServiceLoad[]) => string;
}

export const FAMILIES: Family[] = [
  {
    name: 'fission_router_calls_total',
    type: 'counter',
    help: 'Calls that have ended, by class of status; "none" if the caller left first.',
    lines: (name, { label, calls }) => counters(name, label, 'status', calls),
  },
  {
    name: 'fission_router_errors_total',
    type: 'counter',
    help: "Calls that ended in one of the platform's errors, by its code.",
    lines: (name, { label, errors }) => counters(name, label, 'code', errors),
  },
  {
    name: 'fission_router_retries_total',
    type: 'counter',
    help: 'Times that a call was sent again, having never reached user code.',
    lines: (name, { label, retries }) => `${name}{${label}} ${retries}\n`,
  },
  {
    name: 'fission_router_call_duration_seconds',
    type: 'histogram',
    help: "From a call's arrival to the head of its answer.",
    lines: (name, { label, duration }) => histogram(name, label, duration),
  },
  {
    name: 'fission_router_cold_start_duration_seconds',
    type: 'histogram',
    help: 'Lookups that waited for the function to load.',
    lines: (name, { label, coldStarts }) => (coldStarts ? histogram(name, label, coldStarts) : ''),
  },
  {
    name: 'fission_router_calls_in_flight',
    type: 'gauge',
    help: 'Calls on instances now, open WebSockets included.',
    lines: (name, { label }, services) => `${name}{${label}} ${services.reduce((n, { running }) => n + running, 0)}\n`,
  },
  {
    name: 'fission_router_queue_depth',
    type: 'gauge',
    help: 'Calls that wait for an instance now.',
    lines: (name, { label }, services) => `${name}{${label}} ${services.reduce((n, { queue }) => n + queue.size, 0)}\n`,
  },
];

const STATUS_CLASSES = ['none', '1xx', '2xx', '3xx', '4xx'];
const BOUNDS = [...LATENCY_BUCKETS_MS.map((ms) => String(ms / 1000)), '+Inf'];

function increment(counts: Map<string, number>, key: string): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

function counters(name: string, label: string, key: string, counts: Map<string, number>): string {
  return [...counts].map(([value, count]) => `${name}{${label},${key}="${value}"} ${count}\n`).join('');
}

function histogram(name: string, label: string, { buckets, count, sumMs }: Histogram): string {
  let below = 0;
  const lines = BOUNDS.map(
    (bound, index) => `${name}_bucket{${label},le="${bound}"} ${(below += buckets[index] ?? 0)}\n`,
  );
  return `${lines.join('')}${name}_sum{${label}} ${sumMs / 1000}\n${name}_count{${label}} ${count}\n`;
}
