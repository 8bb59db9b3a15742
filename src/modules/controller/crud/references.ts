import { isJsonObject } from '../../../api/json.js';
import { DEFAULT_NAMESPACE, installationId } from '../../../api/resources/identity.js';
import { type Kind, KINDS, namespaceFor, type View } from '../../../api/resources/kinds.js';
import type { FunctionReference } from '../../../api/resources/resource.js';
import type { Reference } from '../../storage/layout.js';

/** Lists what a resource needs to exist, from the fields that the table of kinds names. A uid also pins that version. */
export function referencesOf<K extends Kind>(kind: K, resource: View<K>): Reference[] {
  const { namespace } = resource.metadata;
  const named = Object.entries(KINDS[kind].references ?? {}).flatMap(([path, target]) =>
    valuesAt(resource, path.split(/(?=[.[])/)).map(([field, value]): Reference => {
      const where = { kind: target, namespace: namespaceFor(target, namespace) };
      if (typeof value === 'string') return { field, ...where, name: value };
      const { name, uid } = value as FunctionReference;
      return { field: `${field}.name`, ...where, name, uid };
    }),
  );
  // This is what keeps a namespace from being deleted until it is empty. `default` never is.
  const home: Reference = { field: 'namespace', kind: 'namespace', ...installationId(namespace) };
  return namespace === DEFAULT_NAMESPACE ? named : [...named, home];
}

/** Returns each value that a path leads to, with the name that an error gives its field. */
function valuesAt(value: unknown, [step, ...rest]: string[], field = ''): [field: string, value: unknown][] {
  if (value === undefined) return [];
  if (step === undefined) return [[field, value]];
  if (Array.isArray(value)) return value.flatMap((item, index) => valuesAt(item, rest, `${field}[${index}]`));
  return isJsonObject(value) ? valuesAt(value[step.replace('.', '')], rest, field + step) : [];
}
