import { expect, test } from '@jest/globals';
import { describeWith } from '../../support/needs.js';
import { expectProblem } from '../../support/platform.js';
import { ALL_BYTES, useFunction, useRuntimes } from '../../support/runtime.js';

// Each returns the result that a header spells out, or else its event.
const NODE = `exports.handler = async (event, context) =>
  'x-result' in event.headers ? JSON.parse(event.headers['x-result']) : event;`;
const PYTHON = `
import asyncio, decimal, json, logging
logging.getLogger().setLevel(logging.INFO)
def handler(event, context):
    if "x-run" in event["headers"]: return eval(event["headers"]["x-run"])
    return json.loads(event["headers"]["x-result"]) if "x-result" in event["headers"] else event
`;

describeWith('python', 'a Lambda handler in Python', () => {
  const runtimes = [useFunction('node', NODE), useFunction('python', PYTHON)];
  const python = runtimes[1];
  const { serve } = useRuntimes('python');
  const run = (expression: string) => python().call('/', { headers: { 'x-run': expression } });
  const typed = (type: string, body: string | Buffer, more = {}) => ({
    body,
    headers: { 'content-type': type, ...more },
  });
  const routed = {
    ...{ 'x-fission-route': encodeURIComponent('/items/{userId}'), 'X-Fission-Params-userId': 'a%2Fb' },
    ...{
      cookie: 'a=1; b=2',
      'x-twice': ['1', '2'],
      api_key: 'k',
      'user-agent': 'test',
      'x-forwarded-for': '192.0.2.7, ::1',
    },
  };

  test.each([
    ['a plain GET', '/', {}],
    ['a route, a query and headers', '/items/a%2Fb?x=1&x=%C3%A9+2&empty=&bare', { headers: routed }],
    ['JSON', '/', typed('Application/JSON; charset=utf-8', '{"é":1}')],
    ['a form', '/', typed('application/x-www-form-urlencoded', 'a=1')],
    ['text that is not UTF-8', '/', typed('text/plain', ALL_BYTES)],
    ['compressed text', '/', typed('text/plain', 'abc', { 'content-encoding': 'gzip' })],
  ])('gets the event that Node gets, for %s', async (_, target, options: any) => {
    const headers = { ...options.headers, host: 'shop.example.test:8080' };
    const [expected, event] = await Promise.all(
      runtimes.map(async (runtime) => (await runtime().call(target, { ...options, headers })).json),
    );
    const time = expect.stringMatching(/^\d\d\/[A-Z][a-z]{2}\/\d{4}:\d\d:\d\d:\d\d \+0000$/);
    const timeEpoch = expect.closeTo(expected.requestContext.timeEpoch, -5);
    expect(event).toEqual({ ...expected, requestContext: { ...expected.requestContext, time, timeEpoch } });
  });

  test.each([
    null,
    '{"already": "JSON"}',
    { total: [1, 2.5] },
    { statusCode: 204, body: 'dropped' },
    { statusCode: '201', body: 'text' },
    { statusCode: 200, body: { a: 1 } },
    { statusCode: 299, body: ALL_BYTES.toString('base64'), isBase64Encoded: true },
    { statusCode: 302, headers: { location: '/x', 'x-count': 3, 'x-none': null }, cookies: ['a=1', 'b=2'] },
    {
      statusCode: 503,
      headers: { 'Content-Type': 'a/b', 'Content-Length': 1, 'X-Fission-Refused': 'busy' },
      body: 'ab',
    },
    { statusCode: 99 },
    { statusCode: 200, headers: 'none' },
  ])('answers as Node does to the result %j', async (result) => {
    const [expected, reply] = await Promise.all(
      runtimes.map(async (runtime) => {
        const { status, bytes, headers } = await runtime().call('/', {
          headers: { 'x-result': JSON.stringify(result) },
        });
        const {
          date: _date,
          connection: _connection,
          'keep-alive': _keep,
          'content-length': _length,
          ...own
        } = headers;
        return { status, body: status === 500 ? undefined : bytes, headers: own };
      }),
    );
    expect(reply).toEqual(expected);
  });

  test("has Lambda's context, logging and numbers", async () => {
    const { json } = await run(
      '[context.function_name, context.aws_request_id, context.get_remaining_time_in_millis(), decimal.Decimal("1.5"), logging.info("noted")]',
    );
    expect(json).toEqual(['fn', 'request-1', expect.closeTo(60_000, -5), 1.5, null]);
    await python().waitForLog('noted');
    expectProblem(await run('object()'), 500, 'function_error');
  });

  test('finds the same event loop in calls that follow each other, and may be async', async () => {
    const loops = new Set();
    for (let call = 0; call < 5; call++) loops.add((await run('id(asyncio.get_event_loop())')).json);
    expect([...loops]).toEqual([expect.any(Number)]);
    expect((await run('asyncio.sleep(0, ["awaited"])')).json).toEqual(['awaited']);
  });

  test('is told by `signature` where its shape says nothing', async () => {
    const runtime = await serve('def handler(a, b): return [a["rawPath"]]', { signature: 'lambda' });
    expect((await runtime.call('/here')).json).toEqual(['/here']);
  });
});
