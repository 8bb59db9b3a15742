import { describe, expect, test } from '@jest/globals';
import { environment, functionSpecs, route, timer, weights } from '../../../test/support/fission-specs.js';
import { lines, useImport } from '../../../test/support/imports.js';

const importing = useImport();
const functions = ['hello', 'next'].flatMap((name) => functionSpecs(name, { include: ['hello.js'] }));
const withTrigger = (trigger: object) => importing([environment('node', 'fission/node-env'), ...functions, trigger]);

describe('a route', () => {
  const routeOf = async (url: string, spec = {}) => {
    const { routes, notes } = await withTrigger(route('r', 'hello', url, spec));
    return [routes?.r, notes];
  };

  test.each([
    ['/items/{id:[0-9]{2}}/{part:[^/]+}', '/items/{id:[0-9]{2}}/{part:[^/]+}', []],
    ['/files/{path:.*}', '/files/{path:.*}', []],
    ['/files/{path:.+}', '/files/{path:.*}', ['empty rest']],
    ['/{path:.*}/edit', '/{path}/edit', ['across slashes']],
    ['/a/{path:[a-z/]+}', '/a/{path:[a-z/]+}', ['across slashes']],
    ['/r/{name}.json', '/r/{name:(?:.+)\\.json}', ['now holds all of {name}.json']],
    ['/api/*', '/api/%2A', []],
    ['plain/:id', '/plain/%3Aid', []],
    ['/{from}-{to}', undefined, ['several parameters']],
    ['/{id}/{id}', undefined, ['"id" twice']],
  ])('at %s is at %s', async (url, pattern, expected) => {
    const [found, notes] = await routeOf(url);
    expect([found?.urlpattern, notes]).toEqual([pattern, lines(...expected)]);
  });

  const corsConfig = { allowOrigins: ['https://shop.example'], allowCredentials: true, maxAge: '10m' };
  test.each([
    [{ prefix: '/api/' }, { urlpattern: '/api/*', stripPrefix: true }, []],
    [{ prefix: '/api', keepPrefix: true }, { urlpattern: '/api/*' }, []],
    [{ method: 'POST', methods: ['GET', 'CONNECT'] }, { methods: ['GET', 'POST'] }, ['CONNECT']],
    [{ methods: null }, {}, ['names no method']],
    [{ host: 'shop.example', createingress: true }, { host: 'shop.example' }, ['its Ingress']],
    [
      { corsConfig },
      { cors: { origins: ['https://shop.example'], credentials: true, maxAgeSeconds: 600, headers: [] } },
      [],
    ],
    [
      weights({ hello: 100, next: 0 }),
      {
        function: undefined,
        backends: [
          { function: 'hello', weight: 100 },
          { function: 'next', weight: 0 },
        ],
      },
      [],
    ],
  ])('keeps %j', async (spec, fields, expected) => {
    expect(await routeOf('/a', spec)).toEqual([
      { urlpattern: '/a', methods: ['GET'], function: 'hello', ...fields },
      lines(...expected),
    ]);
  });
});

test.each([
  ['30 */5 * * * *', {}, '30 */5 * * * *', []],
  ['CRON_TZ=Asia/Tokyo */90 9 * * MON-FRI', {}, 'CRON_TZ=Asia/Tokyo 0 9 * * MON-FRI', []],
  ['@daily', { method: 'GET', subpath: '/sweep' }, '@daily', ['not GET /sweep']],
  ['often', {}, undefined, ['its schedule "often" must have five fields']],
])('the timer %s', async (cron, spec, expected, texts) => {
  const { timers, notes } = await withTrigger(timer('t', 'hello', cron, spec));
  expect([timers?.t.cron, notes]).toEqual([expected, lines(...texts)]);
});
