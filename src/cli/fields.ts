// Resources as plain data: what a client may write, how two of them differ, and how a change is laid over one.
import { isDeepStrictEqual } from 'node:util';
import type { Kind, View } from '../api/resources/kinds.js';

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

const READ_ONLY: Partial<Record<Kind, string[]>> = {
  function: ['code', 'size', 'sha256', 'status', 'error', 'liveUid', 'skipBuild'],
  timetrigger: ['nextRuns'],
};

/** A stored resource without what the server adds to it. */
export function writableFields(kind: Kind, { metadata: { name, labels }, ...fields }: View<Kind>): Fields {
  const kept = Object.entries(fields).filter(([field]) => !READ_ONLY[kind]?.includes(field));
  return { metadata: { name, labels }, ...Object.fromEntries(kept) };
}

/** JSON merge patch (RFC 7386): null removes a field. */
export function mergePatch(target: unknown, patch: Fields): Fields {
  const merged = new Map(Object.entries(isFields(target) ? target : {}));
  for (const [field, value] of Object.entries(patch)) {
    if (value === null) merged.delete(field);
    else if (value !== undefined) merged.set(field, isFields(value) ? mergePatch(merged.get(field), value) : value);
  }
  return Object.fromEntries(merged);
}

/** The values that are not objects, by dotted path. Empty objects and lists count as absent. */
export function leaves(fields: object, prefix = ''): [string, unknown][] {
  return Object.entries(fields as Fields).flatMap(([field, value]): [string, unknown][] => {
    if (isFields(value)) return leaves(value, `${prefix}${field}.`);
    return value === undefined || (Array.isArray(value) && value.length === 0) ? [] : [[prefix + field, value]];
  });
}

export interface Difference {
  field: string;
  before?: unknown;
  after?: unknown;
}

export function differences(before: Fields, after: Fields): Difference[] {
  const [old, wanted] = [new Map(leaves(before)), new Map(leaves(after))];
  return [...new Set([...old.keys(), ...wanted.keys()])]
    .map((field) => ({ field, before: old.get(field), after: wanted.get(field) }))
    .filter((pair) => !isDeepStrictEqual(pair.before, pair.after));
}
