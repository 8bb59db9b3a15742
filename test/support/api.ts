import { expect } from '@jest/globals';
import { createParser } from 'eventsource-parser';
import { request } from 'undici';
import { saying } from './calls.js';
import { expectProblem, type Platform, type Reply, uniqueName } from './platform.js';
import { eventually } from './wait.mjs';

export const functionBody = (name = uniqueName(), fields: object = {}) => ({
  metadata: { name },
  environment: { name: 'node' },
  source: saying('hello'),
  ...fields,
});

/** Asserts a 400 that lists exactly these fields. */
export function expectInvalid(reply: Reply, ...fields: string[]) {
  expectProblem(reply, 400, 'invalid_argument');
  expect(reply.json.errors.map(({ field }) => field).sort()).toEqual(fields.sort());
}

export interface Part {
  name: string;
  filename?: string;
  content: string | Buffer | Iterable<Buffer>;
}

/** Options for `Platform.api` that stream these parts. */
export function multipart(...parts: Part[]) {
  async function* body() {
    for (const { name, filename, content } of parts) {
      const file = filename === undefined ? '' : `; filename="${filename}"`;
      yield Buffer.from(`--edge\r\ncontent-disposition: form-data; name="${name}"${file}\r\n\r\n`);
      yield* typeof content === 'string' || Buffer.isBuffer(content) ? [Buffer.from(content)] : content;
      yield Buffer.from('\r\n');
    }
    yield Buffer.from('--edge--\r\n');
  }
  return { headers: { 'content-type': 'multipart/form-data; boundary=edge' }, body: body() };
}

/** Collects a watch's events until `close`. */
export async function openWatch(platform: Platform, query: string, headers: object = {}) {
  const { statusCode, body } = await request(`${platform.target.controllerUrl}/v1/watch${query}`, {
    headers: { ...platform.authorization, ...headers },
  });
  expect(statusCode).toBe(200);
  const watch = { events: [] as any[], ended: false, close: () => void body.destroy() };
  const parser = createParser({ onEvent: ({ id, data }) => watch.events.push({ id, ...JSON.parse(data) }) });
  const decoder = new TextDecoder();
  body.on('data', (chunk) => parser.feed(decoder.decode(chunk, { stream: true }))).on('error', () => {});
  body.on('close', () => (watch.ended = true));
  return watch;
}

/** The version, once it is no longer pending. */
export function settled(platform: Platform, { name, uid }: { name: string; uid: string }): Promise<any> {
  return eventually(async () => {
    const { json } = await platform.api('GET', `/v1/functions/${name}?uid=${uid}&code=false`);
    return json.status !== 'pending' && json;
  });
}

export const jsonLines = (text: string): any[] =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
