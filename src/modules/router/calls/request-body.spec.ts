import { expect, jest, test } from '@jest/globals';
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ReplayBudget } from './replay-budget.js';
import { RequestBody } from './request-body.js';

const budgetOf = (bytes: number, isShared = false) => new ReplayBudget(bytes, { othersHaveFunctions: () => isShared });

function setUp({ length = undefined, budget = budgetOf(4000), namespace = 'a', maxBodyBytes = 1e6 } = {}) {
  const request = new PassThrough();
  const limit = { namespace, maxBodyBytes, bodyTooLarge: jest.fn() };
  const body = new RequestBody(request as any, length, budget, limit);
  /** An attempt that is sent one chunk and then fails. */
  const refusedAfter = async (chunk: string) => {
    const stream: any = body.open();
    request.write(chunk);
    await once(stream, 'data');
    stream.destroy();
    body.suspend();
  };
  return { request, limit, budget, body, refusedAfter };
}

test('a body that is already there goes as one buffer, each time', () => {
  const { request, body } = setUp({ length: 5 });
  request.end('hello');
  expect([body.open(), body.open()]).toEqual([Buffer.from('hello'), Buffer.from('hello')]);
});

test('a later attempt gets what was sent before and then the rest', async () => {
  const { request, body, budget, refusedAfter } = setUp();
  await refusedAfter('one ');
  request.end('two');
  expect(await text(body.open() as any)).toBe('one two');
  expect(await text(body.open() as any)).toBe('one two');
  body.close();
  expect(budget.freeFor('a')).toBe(4000);
});

test("past one call's share there is no second attempt, and the budget is free again", async () => {
  const { body, budget, refusedAfter } = setUp();
  await refusedAfter('x'.repeat(1001));
  expect([body.replayable, budget.freeFor('a')]).toEqual([false, 4000]);
});

test('calls share the budget', async () => {
  const budget = budgetOf(4000);
  const calls = [1, 2, 3, 4, 5].map(() => setUp({ budget }));
  for (const { refusedAfter } of calls) await refusedAfter('x'.repeat(800));
  expect(calls.map(({ body }) => body.replayable)).toEqual([true, true, true, true, false]);
});

test('a namespace leaves room for the calls of others', async () => {
  const budget = budgetOf(4000, true);
  const calls = ['a', 'a', 'a', 'a', 'b'].map((namespace) => setUp({ budget, namespace }));
  for (const { refusedAfter } of calls) await refusedAfter('x'.repeat(800));
  expect(calls.map(({ body }) => body.replayable)).toEqual([true, true, true, false, true]);
});

test('a body of any size survives an attempt that never connected', async () => {
  const { request, body } = setUp({ length: 5000 });
  (body.open() as any).destroy();
  request.end('x'.repeat(5000));
  body.suspend();
  expect(body.replayable).toBe(true);
  expect(await text(body.open() as any)).toHaveLength(5000);
});

test('no byte past the limit is passed on', async () => {
  const { request, body, limit } = setUp({ maxBodyBytes: 4 });
  const seen: string[] = [];
  (body.open() as any).on('data', (chunk) => seen.push(String(chunk)));
  request.write('1234');
  await once(request, 'data');
  request.end('5');
  await once(request, 'end');
  expect([seen, limit.bodyTooLarge.mock.calls.length]).toEqual([['1234'], 1]);
});
