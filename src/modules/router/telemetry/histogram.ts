/** Upper bounds of the buckets that Prometheus gets. */
export const LATENCY_BUCKETS_MS = [1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000];

/** Durations, counted by `LATENCY_BUCKETS_MS`. The buckets are not cumulative, and a last one takes the rest. */
export class Histogram {
  readonly buckets = new Array<number>(LATENCY_BUCKETS_MS.length + 1).fill(0);
  count = 0;
  sumMs = 0;

  observe(ms: number): void {
    let index = 0;
    while (ms > (LATENCY_BUCKETS_MS[index] ?? Infinity)) index++;
    this.buckets[index] = (this.buckets[index] ?? 0) + 1;
    this.count++;
    this.sumMs += ms;
  }
}
