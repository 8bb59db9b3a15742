import { ApiBody, getSchemaPath } from '@nestjs/swagger';
import type { ErrorCode } from '../../../api/errors.js';
import type { Input, Kind, ResourceOf } from '../../../api/resources/kinds.js';
import { type Class, matching } from '../../../api/resources/schema/rules.js';
import { ApiIfMatch, ApiName, count, type QueryParameter, word, words } from '../http/parameters.js';
import { Documented, REVISION_HEADER } from '../openapi/operation.js';
import { Rollback, WriteResultSchema } from '../openapi/schemas.js';

export const UID = word('uid', 'The version. Without it the live one, or if there is none, the newest.');
export const LIMIT = count('limit', 1, 'The most items to give.');
export const AFTER = word('after', 'Start after this name, the last one of the page before.');
export const LABEL = words(
  'label',
  matching(/^[^=]+=/, 600, 'written as key=value'),
  'Only those with this label, written as `key=value`. If it is repeated, all must match.',
);

type Action = 'list' | 'create' | 'get' | 'replace' | 'patch' | 'rollback' | 'versions' | 'delete';

export interface CrudDescription<K extends Kind> {
  kind: K;
  type: Class<ResourceOf[K]>;
  /** For summaries and operation ids: `['HTTP trigger', 'HTTP triggers']` gives `listHttpTriggers`. */
  nouns: [one: string, many: string];
  /** They must work as they stand, when the document's requests are tried from the top. */
  examples: { create: Input<K>; patch: object };
  /** Errors of writes that only this kind has. */
  errors?: ErrorCode[];
  /** The query parameters that a change takes; it refuses any other. `write` is for create, replace and patch. */
  parameters?: Partial<Record<'write' | 'rollback' | 'delete', QueryParameter[]>>;
  /** More decorators. */
  more?: Partial<Record<'get' | 'versions' | 'rollback', MethodDecorator[]>>;
}

const identifier = (noun: string): string =>
  noun.toLowerCase().replace(/(?:^| )(\w)/g, (_match, letter: string) => letter.toUpperCase());

/** The OpenAPI description of the requests that every collection has. */
export function crudOperations<K extends Kind>(description: CrudDescription<K>): Record<Action, MethodDecorator> {
  const {
    type,
    nouns: [one, many],
    examples,
    parameters = {},
    more = {},
  } = description;
  const id = identifier(one);
  const name = ApiName(examples.create.metadata.name);
  const body = (model: Class, value: object, required = true): MethodDecorator =>
    ApiBody({ required, schema: { $ref: getSchemaPath(model) }, examples: { example: { value } } });
  const answer = { type: WriteResultSchema, description: 'The version that was written.', headers: REVISION_HEADER };
  const errors: ErrorCode[] = ['payload_too_large', 'too_many_requests', ...(description.errors ?? [])];
  const update = { answer, errors: [...errors, 'not_found', 'version_mismatch'] as ErrorCode[] };
  const query = (known: QueryParameter[] = []): MethodDecorator[] => known.map(({ documented }) => documented);
  const write = query(parameters.write);

  return {
    create: Documented(
      {
        id: `create${id}`,
        summary: `Create the ${one}`,
        answer: { ...answer, status: 201 },
        errors: [...errors, 'already_exists'],
      },
      body(type, examples.create),
      ...write,
    ),
    list: Documented(
      {
        id: `list${identifier(many)}`,
        summary: `List ${many}`,
        answer: { type: [type], description: 'Sorted by name.', headers: REVISION_HEADER },
      },
      LABEL.documented,
      LIMIT.documented,
      AFTER.documented,
    ),
    get: Documented(
      {
        id: `get${id}`,
        summary: `Read the ${one}`,
        answer: {
          type,
          description: 'One version.',
          headers: { ETag: { description: 'Its uid, quoted.', schema: { type: 'string' } } },
        },
        errors: ['not_found'],
      },
      name,
      UID.documented,
      ...(more.get ?? []),
    ),
    replace: Documented(
      {
        id: `replace${id}`,
        summary: `Replace the ${one}`,
        description: 'A field that is left out gets its default.',
        ...update,
      },
      name,
      ApiIfMatch,
      body(type, examples.create),
      ...write,
    ),
    patch: Documented(
      {
        id: `patch${id}`,
        summary: `Change some fields of the ${one}`,
        description: 'A JSON merge patch: objects merge, lists are replaced, and `null` removes a field.',
        ...update,
      },
      name,
      ApiIfMatch,
      body(type, examples.patch),
      ...write,
    ),
    versions: Documented(
      {
        id: `list${id}Versions`,
        summary: `List the versions of the ${one}`,
        answer: { type: [type], description: 'Oldest first.' },
        errors: ['not_found'],
      },
      name,
      ...(more.versions ?? []),
    ),
    rollback: Documented(
      {
        id: `rollback${id}`,
        summary: `Roll the ${one} back`,
        description: 'Writes a new version that equals an earlier one.',
        ...update,
      },
      name,
      ApiIfMatch,
      body(Rollback, {}, false),
      ...query(parameters.rollback),
      ...(more.rollback ?? []),
    ),
    delete: Documented(
      {
        id: `delete${id}`,
        summary: `Delete the ${one} and all its versions`,
        answer: { status: 204, description: 'It is gone.', headers: REVISION_HEADER },
        errors: ['not_found', 'in_use', 'version_mismatch'],
      },
      name,
      ApiIfMatch,
      ...query(parameters.delete),
    ),
  };
}
