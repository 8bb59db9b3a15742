import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'undici';
import { uniqueName } from '../support/platform.js';
import type { World } from './world.js';

export const PADDING = 'x'.repeat(3000);
const MAX_CALLS = 1_000_000;
const MAX_WRITES = 5000;

export interface Call {
  id: string;
  route: string;
  start: number;
  end: number;
  /** `ok`, the platform's error code, or what else went wrong. */
  outcome: string;
  body?: any;
}

/** Steady calls and writes, all recorded. Nothing is ever sent twice. */
export class Traffic {
  readonly calls: Call[] = [];
  readonly writes: { name: string; uid: string; source: string }[] = [];
  readonly writeFailures = new Set<string>();
  private readonly loops: Promise<void>[] = [];
  private stopped = false;
  private nextId = 0;

  constructor(private readonly world: World) {
    for (const route of ['steady', 'steady', 'other', 'other', 'swap', 'swap']) {
      this.loops.push(this.caller(route, { ms: 15, pauseMs: 5 }));
    }
    this.loops.push(this.caller('sleepy', { ms: 5, pauseMs: 1100 }), this.writer());
  }

  async stop() {
    this.stopped = true;
    await Promise.all(this.loops);
  }

  /** One caller with a connection of its own. */
  async caller(
    route: string,
    { ms, pauseMs = 0, count = MAX_CALLS }: { ms: number; pauseMs?: number; count?: number },
  ) {
    const client = new Client(this.world.routerFront.url, { headersTimeout: 90_000 });
    for (let done = 0; done < count && !this.stopped; done++) {
      const id = `call-${this.nextId++}`;
      const start = performance.now();
      const result = await client
        .request({
          method: 'POST',
          path: `/${route}`,
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify({ id, ms, padding: PADDING }),
          // HTTP gives a server no way to close an idle connection without a race, so a slow caller keeps none.
          reset: pauseMs > 100,
        })
        .then(async ({ statusCode, headers, body }) => ({
          outcome: statusCode === 200 ? 'ok' : String(headers['x-fission-error'] ?? statusCode),
          body: await body.json(),
        }))
        .catch((error) => ({ outcome: `${error.code}: ${error.message}` }));
      this.calls.push({ id, route, start, end: performance.now(), ...result });
      await sleep(result.outcome === 'ok' ? pauseMs : 50);
    }
    await client.close();
  }

  private async writer() {
    for (let count = 0; count < MAX_WRITES && !this.stopped; count++) {
      const name = uniqueName('kept');
      const source = `module.exports = () => '${name}';`;
      const reply = await this.world.platform
        .api('POST', '/v1/functions', { metadata: { name }, environment: { name: 'node' }, source })
        .catch(() => undefined);
      if (reply?.status === 201) this.writes.push({ ...reply.json, source });
      else if (reply) this.writeFailures.add(`${reply.status} ${reply.json?.code}`);
      await sleep(200);
    }
  }
}
