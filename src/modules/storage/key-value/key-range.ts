/** The keys from `start` up to, but without, `end`. */
export interface KeyRange {
  start: Buffer;
  end: Buffer;
}

/** No UTF-8 text holds this byte, so it sorts after whatever may follow a prefix. */
const PAST_ALL_TEXT = Buffer.of(0xff);

/** The smallest key that is greater than this one. */
export const successorOf = (key: Buffer): Buffer => Buffer.concat([key, Buffer.of(0)]);

/** The keys that start with the prefix, and are greater than `after`. */
export function rangeBelow(prefix: string, after = ''): KeyRange {
  const first = Buffer.from(prefix);
  const next = successorOf(Buffer.from(after));
  return { start: next.compare(first) > 0 ? next : first, end: Buffer.concat([first, PAST_ALL_TEXT]) };
}
