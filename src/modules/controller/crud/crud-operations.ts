import type { ErrorCode } from '../../../api/errors.js';
import { type Input, type Kind, KINDS, type ResourceOf } from '../../../api/resources/kinds.js';
import type { Class } from '../../../api/validation/rules.js';
import { Documented } from '../openapi/operation.js';
import { Rollback, WriteResultSchema } from '../openapi/schemas.js';
import type { Action } from './kind-store.js';

export interface CrudDescription<K extends Kind> {
  kind: K;
  type: Class<ResourceOf[K]>;
  /** The examples must work as they stand, when the document's requests are tried from the top. */
  examples: { create: Input<K>; patch: object };
  /** Only this kind's writes can fail with these. */
  errors?: ErrorCode[];
  /** These classes declare the kind's own query parameters. `write` is for create, replace and patch. */
  queries?: Partial<Record<'get' | 'write' | 'rollback' | 'delete', Class>>;
  /** This reads the body of a write, if that may be more than JSON. */
  body?: ParameterDecorator;
  /** This describes the 201, if that holds more than any write's answer. */
  created?: Class;
  /** The document leaves out `versions` and `rollback` for a kind that keeps one version. */
  unversioned?: true;
}

const REVISION_HEADER = {
  'X-Fission-Revision': { description: 'Where a watch can start.', schema: { type: 'string' } },
} as const;
const ETAG_HEADER = { ETag: { description: 'Its uid, quoted.', schema: { type: 'string' } } } as const;
const IF_MATCH = {
  name: 'If-Match',
  description: 'A uid in double quotes, as `ETag` gives it. If the resource has changed since, the answer is 412.',
};

const identifier = (noun: string): string =>
  noun.toLowerCase().replace(/(?:^| )(\w)/g, (_match, letter: string) => letter.toUpperCase());

/** Makes the OpenAPI description of the requests that every collection has. */
export function crudOperations<K extends Kind>(description: CrudDescription<K>): Record<Action, MethodDecorator> {
  const { kind, type, examples, unversioned } = description;
  const [one, many] = KINDS[kind].nouns;
  const id = identifier(one);
  const { name } = examples.create.metadata;
  const body = { type, example: examples.create };
  const answer = { type: WriteResultSchema, description: 'The version that was written.', headers: REVISION_HEADER };
  const errors: ErrorCode[] = ['payload_too_large', 'too_many_requests', ...(description.errors ?? [])];
  const update = {
    name,
    header: IF_MATCH,
    answer,
    errors: [...errors, 'not_found', 'version_mismatch'] as ErrorCode[],
  };

  return {
    create: Documented({
      id: `create${id}`,
      summary: `Create the ${one}`,
      body,
      answer: { ...answer, type: description.created ?? answer.type, status: 201 },
      errors: [...errors, 'already_exists', ...(KINDS[kind].isShared ? [] : (['quota_exceeded'] as const))],
    }),
    list: Documented({
      id: `list${identifier(many)}`,
      summary: `List ${many}`,
      answer: { type: [type], description: 'Sorted by name.', headers: REVISION_HEADER },
    }),
    get: Documented({
      id: `get${id}`,
      summary: `Read the ${one}`,
      name,
      answer: { type, description: 'One version.', headers: ETAG_HEADER },
      errors: ['not_found'],
    }),
    replace: Documented({
      id: `replace${id}`,
      summary: `Replace the ${one}`,
      description: 'A field that is left out gets its default.',
      body,
      ...update,
    }),
    patch: Documented({
      id: `patch${id}`,
      summary: `Change some fields of the ${one}`,
      description: 'A JSON merge patch: objects merge, lists are replaced, and `null` removes a field.',
      body: { type, example: examples.patch },
      ...update,
    }),
    versions: Documented({
      id: `list${id}Versions`,
      summary: `List the versions of the ${one}`,
      name,
      answer: { type: [type], description: 'Oldest first.' },
      errors: ['not_found'],
      hidden: unversioned,
    }),
    rollback: Documented({
      id: `rollback${id}`,
      summary: `Roll the ${one} back`,
      description: 'Writes a new version that equals an earlier one.',
      body: { type: Rollback, example: {}, required: false },
      ...update,
      hidden: unversioned,
    }),
    delete: Documented({
      id: `delete${id}`,
      summary: `Delete the ${one} and all its versions`,
      name,
      header: IF_MATCH,
      answer: { status: 204, description: 'It is gone.', headers: REVISION_HEADER },
      errors: ['not_found', 'in_use', 'version_mismatch'],
    }),
  };
}
