import { expect, test } from '@jest/globals';
import { MutableRouter } from './mutable-router.js';
import { parseTarget } from './request-target.js';
import { Route } from './route.js';

const auth = { apiKeys: { secret: 'keys' } };
const rateLimit = { requests: 5, perSeconds: 60, by: 'ip' };
const ROUTES = {
  site: { urlpattern: '/*' },
  admin: { urlpattern: '/admin/*', auth },
  status: { urlpattern: '/admin/status' },
  report: { urlpattern: '/report', methods: ['GET'], auth },
  order: { urlpattern: '/orders', methods: ['POST'], auth },
  orders: { urlpattern: '/orders', methods: ['GET'] },
  login: { urlpattern: '/login', methods: ['POST'], rateLimit },
  other: { urlpattern: '/other', methods: ['GET'], auth, function: { name: 'other' } },
};

function routerOf(routes: object) {
  const router = new MutableRouter();
  for (const [name, fields] of Object.entries(routes)) {
    const metadata = { namespace: 'default', name };
    router.set(metadata, new Route({ metadata, function: { name: 'app' }, ...fields }, []));
  }
  return router;
}

function outcome(router: MutableRouter, request: string) {
  const [method, url] = request.split(' ');
  try {
    return router.match(parseTarget(url), method).key;
  } catch (error) {
    return error.status;
  }
}

test.each([
  ...['/admin', '/admin/', '/%61dmin/x', '/admin//x', '/admin/STATUS'].map((url) => [`GET ${url}`, 'admin']),
  ...[
    ...['//admin/x', '/ADMIN/x', '/admin%2Fx', '/admin%252Fx', '/admin;a=b/x', '/admin\\x', '/admin#x', '/report//'],
    ...['/x/..%2Fadmin', '/x/..;/admin', '/admin%2F..%2Fx', '//host/admin', '//admin/STATUS'],
  ].map((url) => [`GET ${url}`, 404]),
  ['HEAD /report/', 'report'],
  ['POST /report', 405],
  ['POST //Report', 405],
  ['DELETE /orders', 405],
  ['POST /LOGIN', 404],
  ['GET /login', 'site'],
  ['GET /orders', 'orders'],
  ['GET /admin/status', 'status'],
  ['GET /files/a%2Fb//c?next=//admin', 'site'],
  ['GET /administrator', 'site'],
  ['GET /OTHER', 'site'],
  ['POST /other', 'site'],
])('%s gives %s', (request, expected) => {
  expect(outcome(routerOf(ROUTES), request)).toBe(expected);
});

test('a route with the same auth is no way around it, and a deleted route closes nothing', () => {
  expect(outcome(routerOf({ ...ROUTES, site: { urlpattern: '/*', auth } }), 'GET /ADMIN')).toBe('site');
  const router = routerOf(ROUTES);
  expect(outcome(router, 'GET /ADMIN')).toBe(404);
  router.set({ namespace: 'default', name: 'admin' }, undefined);
  expect(outcome(router, 'GET /ADMIN')).toBe('site');
});

test('a guard that shuts out OPTIONS is told from a path that has no route for it', () => {
  const isShut = (routes: object, url: string) => routerOf(routes).isShut(parseTarget(url), 'OPTIONS');
  expect(['/admin/x', '/orders', '/admin/status', '/login'].map((url) => isShut(ROUTES, url))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(isShut({ orders: ROUTES.orders }, '/orders')).toBe(false);
});

test('a spelling is known by its start, however long the path is', () => {
  const router = routerOf(ROUTES);
  expect(outcome(router, `GET //admin${'/%'.repeat(7000)}`)).toBe(404);
  expect(outcome(router, `GET ${'/%'.repeat(1000)}${'%2F..'.repeat(1000)}%2Fadmin`)).toBe(404);
  expect(outcome(router, `GET //report${'/%'.repeat(7000)}`)).toBe('site');
});
