// This file finds and rewrites the references between resources, in the fields that the table of kinds names.
import { isJsonObject, type JsonObject } from '../api/json.js';
import { idKey, inNamespaceOf, type ResourceId } from '../api/resources/identity.js';
import { type Kind, KINDS, namespaceFor } from '../api/resources/kinds.js';
import type { FunctionReference } from '../api/resources/resource.js';
import { shortUid } from './output/format.js';

function mapAt(value: unknown, [key, ...rest]: string[], change: (leaf: unknown) => unknown): unknown {
  if (key === undefined) return change(value);
  if (key === '[]') return Array.isArray(value) ? value.map((item) => mapAt(item, rest, change)) : value;
  return isJsonObject(value) && value[key] !== undefined ? { ...value, [key]: mapAt(value[key], rest, change) } : value;
}

/** Copies a resource with each of its references replaced. The resource need not be valid. */
export function mapReferences(
  kind: Kind,
  resource: object,
  change: (reference: unknown, target: Kind, field: string) => unknown,
): JsonObject {
  return Object.entries(KINDS[kind].references ?? {}).reduce<unknown>(
    (copy, [field, target]) => mapAt(copy, field.split(/\.|(?=\[)/), (reference) => change(reference, target, field)),
    resource,
  ) as JsonObject;
}

/** A reference, completed with the namespace that it leads to. */
export type Target = FunctionReference & ResourceId;

interface Owner {
  metadata: ResourceId;
}

interface Reference {
  target: Kind;
  id: Target;
  /** This is the resource's own object, through which a caller can change the version that it names. */
  written: FunctionReference;
  /** This path leads to the reference, or to the list that holds it. */
  path: string[];
}

export function referencesOf(kind: Kind, resource: Owner): Reference[] {
  const found: Reference[] = [];
  mapReferences(kind, resource, (reference, target, field) => {
    const written = (isJsonObject(reference) ? reference : { name: reference }) as JsonObject & FunctionReference;
    if (typeof written.name !== 'string' || !written.name) return;
    const id = inNamespaceOf({ namespace: namespaceFor(target, resource.metadata.namespace) }, written);
    found.push({ target, id, written, path: field.replace(/\[.*/, '').split('.') });
  });
  return found;
}

export const targetsOf = (kind: Kind, resource: Owner, target: Kind = 'function'): Target[] =>
  referencesOf(kind, resource).flatMap((reference) => (reference.target === target ? reference.id : []));

export const sameId = (one: ResourceId, other: ResourceId): boolean => idKey(one) === idKey(other);

export const refersTo = (kind: Kind, resource: Owner, target: Kind, id: ResourceId): boolean =>
  targetsOf(kind, resource, target).some((other) => sameId(other, id));

export const leadsTo = (route: Owner, id: ResourceId): boolean => refersTo('httptrigger', route, 'function', id);

/** Reads `name` or `name@version`. */
export function parseTarget(text: string): FunctionReference {
  const at = text.indexOf('@');
  return at < 0 ? { name: text } : { name: text.slice(0, at), uid: text.slice(at + 1) };
}

export const describeTarget = ({ name, uid }: FunctionReference): string => (uid ? `${name}@${shortUid(uid)}` : name);
