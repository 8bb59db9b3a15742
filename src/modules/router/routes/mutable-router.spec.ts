import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { runStages } from '../calls/stage.js';
import { CorsStage } from '../guards/cors.js';
import { MutableRouter } from './mutable-router.js';
import { PathParametersStage, StripPrefixStage } from './path-stages.js';
import { parseTarget } from './request-target.js';
import { Route } from './route.js';

const SEED = { seed: 7, numRuns: 300 };
const BUILDERS = [new CorsStage(), new PathParametersStage(), new StripPrefixStage()];

function routerOf(triggers: any[], router = new MutableRouter()) {
  for (const { name, namespace, ...fields } of triggers) {
    const metadata = { name, namespace };
    router.set(metadata, new Route({ metadata, function: { name }, ...fields }, BUILDERS));
  }
  return router;
}

const winner = (router, url, method = 'GET', host = '') => router.find(parseTarget(url, host), method)?.key;

function destination(fields: object, url: string) {
  const target = parseTarget(url);
  const router = routerOf([{ name: 'only', ...fields }]);
  const found = router.match(target, 'GET').destination(url);
  void runStages({ inbound: { target } } as any, found);
  return found;
}

// The order of this list is the order of precedence.
const SEGMENTS = [
  { text: 'a', takes: (value) => value === 'a' },
  { text: '1', takes: (value) => value === '1' },
  { text: '{N:[0-9]+}', takes: (value) => /^\d+$/.test(value) },
  { text: '{N:\\w+}', takes: (value) => /^\w+$/.test(value) },
  { text: '{N}', takes: () => true },
];

const triggers = fc
  .uniqueArray(
    fc.record({
      kinds: fc.array(fc.nat(SEGMENTS.length - 1), { maxLength: 3 }),
      rest: fc.boolean(),
      host: fc.constantFrom(undefined, 'example.test'),
      methods: fc.constantFrom(['GET'], ['POST'], []),
    }),
    { maxLength: 25, size: 'max', selector: ({ kinds, rest, host }) => JSON.stringify([kinds, rest, host]) },
  )
  .map((shapes) =>
    shapes.map((shape, index) => {
      const parts = shape.kinds.map((kind, at) => SEGMENTS[kind].text.replace('N', `p${at}`));
      return { ...shape, name: `t${index}`, urlpattern: `/${[...parts, ...(shape.rest ? ['*'] : [])].join('/')}` };
    }),
  );

const requests = fc.array(
  fc.record({
    path: fc.array(fc.constantFrom('a', '1', '22', 'b', '-'), { maxLength: 4 }),
    method: fc.constantFrom('GET', 'POST', 'PUT'),
    host: fc.constantFrom('example.test', 'other.test'),
  }),
  { minLength: 10 },
);

/** The rule, applied the slow way: of all triggers that match, the one that sorts first. */
function expectedWinner(all: any[], { path, method, host }) {
  const rank = (trigger) => `${trigger.host ? 0 : 1}${trigger.kinds.join('')}${trigger.rest ? 9 : ''}`;
  return all
    .filter(({ kinds, rest }) => (rest ? path.length >= kinds.length : path.length === kinds.length))
    .filter(({ kinds }) => kinds.every((kind, at) => SEGMENTS[kind].takes(path[at])))
    .filter((trigger) => (trigger.host ?? host) === host && (trigger.methods[0] ?? method) === method)
    .sort((a, b) => (rank(a) < rank(b) ? -1 : 1))[0]?.name;
}

test('precedence follows the rule, whatever was added and removed, and in whatever order', () => {
  fc.assert(
    fc.property(triggers, fc.nat(10), requests, (all, removed, calls) => {
      const churned = routerOf(all.toReversed());
      for (const { name } of all.slice(0, removed)) churned.set({ name }, undefined);
      const kept = all.slice(removed);
      for (const router of [routerOf(kept), churned]) {
        const winners = calls.map(({ path, method, host }) => winner(router, `/${path.join('/')}`, method, host));
        expect(winners).toEqual(calls.map((call) => expectedWinner(kept, call)));
      }
    }),
    SEED,
  );
});

test('removing every route leaves nothing behind', () => {
  fc.assert(
    fc.property(triggers, (all) => {
      const router: any = routerOf(all);
      for (const { name } of all) router.set({ name }, undefined);
      expect([router.size, router.namespaces.size]).toEqual([0, 0]);
    }),
    SEED,
  );
});

test('a route has only the stages that it needs', () => {
  const count = (fields: object) =>
    routerOf([{ name: 'only', ...fields }])
      .match(parseTarget('/p'), 'GET')
      .destination('/p').stages.length;
  expect(count({ urlpattern: '/p' })).toBe(0);
  expect(count({ urlpattern: '/*', stripPrefix: true, cors: { origins: ['*'] } })).toBe(3);
});

test('any text survives as a parameter', () => {
  const texts = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => !/^\.\.?$/.test(text));
  fc.assert(
    fc.property(texts, (text) => {
      const { headers } = destination({ urlpattern: '/p/{userId}' }, `/p/${encodeURIComponent(text)}?q=/x`);
      expect(headers).toEqual(['x-fission-route', '/p/{userId}', 'X-Fission-Params-userId', encodeURIComponent(text)]);
    }),
    SEED,
  );
});

test('methods fall through, GET answers HEAD, and a 405 lists all that the path has', () => {
  const router = routerOf([
    { name: 'get', urlpattern: '/p/list', methods: ['GET'] },
    { name: 'put', urlpattern: '/p/{id}', methods: ['PUT'] },
    { name: 'a-get', urlpattern: '/h', methods: ['GET'] },
    { name: 'head', urlpattern: '/h', methods: ['HEAD'] },
  ]);
  expect(['HEAD', 'PUT'].map((method) => winner(router, '/p/list/', method))).toEqual(['get', 'put']);
  expect(winner(router, '/h', 'HEAD')).toBe('head');
  expect(() => router.match(parseTarget('/p/list'), 'POST')).toThrow(
    expect.objectContaining({ code: 'method_not_allowed', headers: { allow: 'GET, HEAD, PUT' } }),
  );
  expect(() => router.match(parseTarget('/p//'), 'PUT')).toThrow(expect.objectContaining({ code: 'route_not_found' }));
});

test('a host matches in any case, with any port, and in an absolute URL', () => {
  const router = routerOf([{ name: 'own', urlpattern: '/', host: 'Example.test' }]);
  expect(winner(router, '/', 'GET', 'EXAMPLE.test.:8080')).toBe('own');
  expect(winner(router, 'http://example.test?q', 'GET', 'other.test')).toBe('own');
  expect(winner(router, '/', 'GET', 'other.test')).toBeUndefined();
});

test("a namespace's host is answered by its routes alone, and they answer nowhere else", () => {
  const router = routerOf([
    { name: 'all', urlpattern: '/*' },
    { name: 'stale', urlpattern: '/stale', host: 'shop.test' },
    { name: 'cart', namespace: 'shop', urlpattern: '/cart', methods: ['GET'] },
    { name: 'named', namespace: 'shop', urlpattern: '/named', host: 'other.test' },
  ]);
  expect(winner(router, '/cart', 'GET', 'shop.test')).toBe('all');
  router.moveHosts('shop', [], ['shop.test']);
  router.moveHosts('bare', [], ['bare.test']);

  expect(winner(router, '/cart', 'GET', 'Shop.test.:80')).toBe('cart.shop');
  expect(['/cart', '/named'].map((url) => winner(router, url, 'GET', 'other.test'))).toEqual(['all', 'all']);
  expect(['shop.test', 'bare.test'].map((host) => winner(router, '/stale', 'GET', host))).toEqual([
    undefined,
    undefined,
  ]);
  expect(() => router.match(parseTarget('/cart', 'shop.test'), 'PUT')).toThrow('takes GET, HEAD, not PUT');
});

test('a host stays with its new owner when the old one is heard of later', () => {
  const router = routerOf(['old', 'new'].map((namespace) => ({ name: 'home', namespace, urlpattern: '/' })));
  router.moveHosts('old', [], ['shop.test']);
  router.moveHosts('new', [], ['shop.test']);
  router.moveHosts('old', ['shop.test'], undefined);
  expect(winner(router, '/', 'GET', 'shop.test')).toBe('home.new');
});

test.each([
  ['/api/*', '/api', '/api', '/', ''],
  ['/api/*', '/api?a=/b', '/api', '/?a=/b', ''],
  ['/api/*', '/%61pi/a%2Fb//c/?q', '/%61pi', '/a%2Fb//c/?q', 'a%2Fb//c/'],
  ['/api/*', '/api/100%/a,b', '/api', '/100%/a,b', '100%25/a%2Cb'],
  ['/*', '/a/b', '', '/a/b', 'a/b'],
  ['/u/{id}/{tail:.*}', '/u/7/x', '/u/7', '/x', 'x'],
  ['/exact', '/exact/?q', '/exact', '/?q', undefined],
])('stripPrefix on %s cuts %s', (urlpattern, url, prefix, seen, rest) => {
  const found = destination({ urlpattern, stripPrefix: true }, url);
  expect([found.prefix, found.url, found.headers.slice(2).at(-1)]).toEqual([prefix, seen, rest]);
});

test.each(['/a/../b', '/a/%2e%2E/b', '/./a', '*'])('refuses the path %s', (url) => {
  expect(() => parseTarget(url)).toThrow(expect.objectContaining({ code: 'invalid_argument' }));
});
