import { expect, test } from '@jest/globals';
import { referencesOf } from './references.js';

const inDefault = { metadata: { namespace: 'default' } };

test.each<[any, any, object[]]>([
  ['environment', inDefault, []],
  [
    'environment',
    { ...inDefault, builder: { secrets: ['s'] } },
    [{ field: 'builder.secrets[0]', kind: 'secret', namespace: 'default', name: 's' }],
  ],
  [
    'httptrigger',
    { ...inDefault, backends: [{ function: { name: 'f', uid: 'u' } }] },
    [{ field: 'backends[0].function.name', kind: 'function', namespace: 'default', name: 'f', uid: 'u' }],
  ],
  [
    'function',
    { metadata: { namespace: 'shop' }, environment: { name: 'node' }, secrets: ['s'] },
    [
      { field: 'environment.name', kind: 'environment', namespace: 'default', name: 'node' },
      { field: 'secrets[0]', kind: 'secret', namespace: 'shop', name: 's' },
      { field: 'namespace', kind: 'namespace', namespace: 'default', name: 'shop' },
    ],
  ],
])('the %s %j has the references %j', (kind, resource, expected) => {
  expect(referencesOf(kind, resource)).toEqual(expected);
});
