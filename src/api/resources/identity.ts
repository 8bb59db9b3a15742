/** This namespace always exists. It holds what format 1 stored, and the kinds that belong to the installation. */
export const DEFAULT_NAMESPACE = 'default';

/** In a list of namespaces, and as `?namespace=` of a list or a watch, this stands for all of them. */
export const ALL_NAMESPACES = '*';

export const includesNamespace = (namespaces: readonly string[], namespace: string): boolean =>
  namespaces.includes(ALL_NAMESPACES) || namespaces.includes(namespace);

/** Tells whether a namespace may use a resource that it can name. Only one that lists `namespaces` can refuse. */
export const isOpenTo = (resource: object, namespace: string): boolean =>
  includesNamespace((resource as { namespaces?: string[] }).namespaces ?? [ALL_NAMESPACES], namespace);

/**
 * Identifies a resource within its kind. Metadata has this shape, so it can be passed as it is. A reference has no
 * namespace, and gets its owner's from `inNamespaceOf`.
 */
export interface ResourceId {
  readonly namespace: string;
  readonly name: string;
}

declare const ID_KEY: unique symbol;

/** Maps and store keys hold an id as this string. The brand keeps a bare name from being used in its place. */
export type IdKey = string & { readonly [ID_KEY]: true };

/** Records of format 1 name no namespace, and neither do the roles that an upgrade has yet to replace. */
export const namespaceOf = (id: Partial<ResourceId>): string => id.namespace ?? DEFAULT_NAMESPACE;

const KEPT_KEY = Symbol('idKey');

/** Gives `name` in `default`, as format 1 stored it, and otherwise `name.namespace`. No name holds a dot. */
export function idKey(id: ResourceId): IdKey {
  const namespace = namespaceOf(id);
  if (namespace === DEFAULT_NAMESPACE) return id.name as IdKey;
  return (id as { [KEPT_KEY]?: IdKey })[KEPT_KEY] ?? (`${id.name}.${namespace}` as IdKey);
}

/** Keeps an id's key on it, for one that is looked up on every call. A copy of the id does not inherit the key. */
export const withKeptKey = <T extends ResourceId>(id: T): T =>
  Object.defineProperty(id, KEPT_KEY, { value: idKey(id) });

export function parseIdKey(key: string): ResourceId {
  const [name = '', namespace = DEFAULT_NAMESPACE] = key.split('.');
  return { namespace, name };
}

/** Copies the id out of a larger value, such as metadata or a ticket. */
export const idOf = (id: ResourceId): ResourceId => ({ namespace: namespaceOf(id), name: id.name });

/** Completes a reference with the namespace of the resource that holds it. */
export const inNamespaceOf = <T extends { name: string }>(
  owner: Pick<ResourceId, 'namespace'>,
  reference: T,
): T & ResourceId => ({
  ...reference,
  namespace: namespaceOf(owner),
});

/** Identifies an environment, a namespace or a token, each of which belongs to the installation. */
export const installationId = (name: string): ResourceId => ({ namespace: DEFAULT_NAMESPACE, name });

declare const KIND: unique symbol;

/** Names a resource among those of all kinds, as `kind/name` or `kind@namespace/name`. The store keeps it under this. */
export type ResourceKey<K extends string> = string & { readonly [KIND]: K };

/** All keys of one kind in one namespace start with this, and no others do. */
export const collectionKey = (kind: string, namespace: string): string =>
  namespace === DEFAULT_NAMESPACE ? `${kind}/` : `${kind}@${namespace}/`;

export const keyOf = <K extends string>(kind: K, id: ResourceId): ResourceKey<K> =>
  (collectionKey(kind, namespaceOf(id)) + id.name) as ResourceKey<K>;

export function parseKey<K extends string>(key: ResourceKey<K>): ResourceId & { kind: K } {
  const [collection = '', name = ''] = key.split('/');
  const [kind, namespace = DEFAULT_NAMESPACE] = collection.split('@');
  return { kind: kind as K, namespace, name };
}
