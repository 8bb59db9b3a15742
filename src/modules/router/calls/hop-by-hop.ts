/** Headers that concern one connection only. A proxy passes none of them on. */
export const HOP_BY_HOP: ReadonlySet<string> = new Set([
  'connection',
  'keep-alive',
  'proxy-authenticate',
  'proxy-authorization',
  'proxy-connection',
  'te',
  'trailer',
  'transfer-encoding',
  'upgrade',
]);

/** The further ones that a `Connection` header names. */
export function namedByConnection(value: string | undefined): string[] | undefined {
  if (value === undefined || value === 'keep-alive' || value === 'close') return undefined;
  return value.split(',').map((name) => name.trim().toLowerCase());
}

/** A flat list of names and values as an object, for Node's APIs that take no list. */
export function headerRecord(headers: readonly string[]): Record<string, string[]> {
  const record = Object.create(null) as Record<string, string[]>;
  for (let index = 0; index < headers.length; index += 2) {
    (record[(headers[index] ?? '').toLowerCase()] ??= []).push(headers[index + 1] ?? '');
  }
  return record;
}
