import { HEADER } from '../../../api/headers.js';
import type { Endpoint, VersionRef } from '../../../api/protocol/pool.js';
import { RUNTIME_HEADER } from '../../../api/protocol/runtime.js';
import { namespaceOf } from '../../../api/resources/identity.js';

/**
 * Every call to an instance has these headers, so they are written out once. They go ahead of the caller's, since
 * servers read only so many, and the credential must not be pushed out.
 */
export interface InstanceHeaders {
  pairs: [name: string, value: string][];
  lines: string;
}

export function instanceHeaders(version: VersionRef, { credential }: Endpoint): InstanceHeaders {
  const pairs: InstanceHeaders['pairs'] = [
    [HEADER.functionNamespace, namespaceOf(version)],
    [HEADER.functionName, version.name],
    [HEADER.functionUid, version.uid],
  ];
  if (credential !== undefined) pairs.unshift([RUNTIME_HEADER.credential, credential]);
  return { pairs, lines: pairs.map(([name, value]) => `${name}: ${value}\r\n`).join('') };
}
