import { describe, expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../../scripts/lib/checkout.mjs';
import { KIND_NAMES, KINDS } from './kinds.js';

const spec = JSON.parse(readFileSync(path.join(root, 'openapi', 'openapi.json'), 'utf8'));

function resolve(schema) {
  const { $ref } = schema.allOf?.[0] ?? schema;
  return { ...($ref && spec.components.schemas[path.posix.basename($ref)]), ...schema };
}

/** Lists a schema's fields at every depth, under the paths that the table uses. */
function fieldsOf(schema, at = ''): [string, any][] {
  const below = Object.entries(schema.properties ?? {}).map(([name, field]) => [at ? `${at}.${name}` : name, field]);
  if (schema.items) below.push([`${at}[]`, schema.items]);
  return below.flatMap(([name, field]) => [[name, resolve(field)], ...fieldsOf(resolve(field), name)]);
}

test("no kind's name starts with another's, which listing all namespaces relies on", () => {
  expect(KIND_NAMES.filter((kind) => KIND_NAMES.some((other) => other !== kind && other.startsWith(kind)))).toEqual([]);
});

describe.each(KIND_NAMES)('the row of the kind %s agrees with its class', (kind) => {
  const { path: collection, readOnly = [], defaults = {}, types = {}, references = {}, section } = KINDS[kind];
  const listed = spec.paths[collection].get.responses[200].content['application/json'].schema.items;
  const fields = fieldsOf(resolve(listed)).filter(([name]) => !name.startsWith('metadata'));
  const top = fields.filter(([name]) => /^\w+$/.test(name));

  test('on the read-only fields', () => {
    expect(readOnly.toSorted()).toEqual(top.flatMap(([name, field]) => (field.readOnly ? name : [])).sort());
  });

  test('on the defaults', () => {
    expect(defaults).toEqual(Object.fromEntries(top.map(([name, field]) => [name, field.default])));
  });

  test('on the numbers and booleans that fission.yaml can hold', () => {
    const untyped = fields.filter(([name, { type }]) => {
      const [first] = name.split(/\W/);
      return section && /^(integer|number|boolean)$/.test(type) && !readOnly.includes(first) && !(first in defaults);
    });
    expect(types).toEqual(
      Object.fromEntries(untyped.map(([name, { type }]) => [name, type.replace('integer', 'number')])),
    );
  });

  test('on the references', () => {
    const declared = Object.keys(references);
    expect(fields.map(([name]) => name)).toEqual(expect.arrayContaining(declared));
    const pinnable = fields.filter(([, field]) => field.properties?.name && field.properties.uid);
    expect(declared.filter((name) => references[name] === 'function')).toEqual(
      expect.arrayContaining(pinnable.map(([name]) => name)),
    );
  });
});
