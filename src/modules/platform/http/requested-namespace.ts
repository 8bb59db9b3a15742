import { PlatformError } from '../../../api/errors.js';
import { ALL_NAMESPACES, DEFAULT_NAMESPACE } from '../../../api/resources/identity.js';
import { namespaceOrAll } from '../../../api/validation/names.js';

const field = 'namespace';

/** Reads `?namespace=` from a parsed query. The access check and the handler both use this, so they cannot disagree. */
export function requestedNamespace(query: unknown): string {
  const { namespace = DEFAULT_NAMESPACE } = query as { namespace?: string | string[] };
  const message = Array.isArray(namespace) ? 'must be given once' : namespaceOrAll.problem(namespace);
  if (message !== undefined) throw PlatformError.invalid({ field, message });
  return namespace as string;
}

export function oneNamespace(namespace: string): string {
  if (namespace !== ALL_NAMESPACES) return namespace;
  throw PlatformError.invalid({ field, message: 'can be "*" only in a list or a watch' });
}
