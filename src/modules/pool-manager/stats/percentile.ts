import { LATENCY_BUCKETS_MS } from '../../../api/protocol/pool.js';

/** Estimates a percentile (0 to 1) from counts by `LATENCY_BUCKETS_MS`, assuming an even spread within each bucket. */
export function percentile(counts: readonly number[], share: number): number | undefined {
  let rank = share * counts.reduce((total, count) => total + count, 0);
  for (const [index, count] of counts.entries()) {
    if (count > 0 && rank <= count) {
      const lower = LATENCY_BUCKETS_MS[index - 1] ?? 0;
      const upper = LATENCY_BUCKETS_MS[index] ?? lower;
      return Math.round((lower + ((upper - lower) * rank) / count) * 100) / 100;
    }
    rank -= count;
  }
  return undefined;
}
