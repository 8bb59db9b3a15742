import { randomUUID } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { json } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';
import { serve } from './wire.js';

/** A pool manager that does only what a test says, so that a router can be put in any state on purpose. */
export class ScriptedPool {
  url: string;
  readonly reports: any[] = [];
  /** Lookups stay unanswered unless the test answers them. */
  readonly lookups: { name: string; uid: string; avoid: string[]; fail(code: string, status: number): void }[] = [];
  private readonly sets = new Map<string, object>();
  private readonly cleanUps: (() => void)[] = [];
  private streams: WebSocketServer;
  private seq = 0;

  async start() {
    const { server, url, close } = await serve(async (request, response) => {
      const fail = (code: string, status: number) =>
        response.writeHead(status, { 'x-fission-error': code }).end(JSON.stringify({ code, detail: 'at 10.1.2.3' }));
      this.lookups.push({ ...((await json(request)) as any), fail });
    });
    this.url = url;
    this.streams = new WebSocketServer({ server }).on('connection', (stream) => {
      stream.on('message', (data) => this.reports.push(JSON.parse(String(data))));
      stream.send(
        JSON.stringify({ type: 'snapshot', epoch: 'scripted', seq: this.seq, sets: [...this.sets.values()] }),
      );
    });
    const heartbeat = setInterval(() => this.broadcast({ type: 'heartbeat' }), 500);
    this.cleanUps.push(close, () => clearInterval(heartbeat));
    return this;
  }

  /** Starts a server that stands for an instance. */
  async instance(listener: RequestListener, native = true) {
    const running = await serve(listener);
    this.cleanUps.push(running.close);
    return { ...running, id: randomUUID(), native };
  }

  /** Gives a version these instances, and returns the `seq` of the change. */
  offer({ name, uid }, ...instances: { id: string; url: string; native: boolean; credential?: string }[]) {
    const set = {
      name,
      uid,
      seq: ++this.seq,
      instances: instances.map(({ id, url, native, credential }) => ({ id, url, native, credential })),
    };
    this.sets.set(uid, set);
    this.broadcast({ type: 'set', set });
    return this.seq;
  }

  /** What the latest report says about a version. */
  load({ uid }) {
    return this.reports.at(-1)?.load.find((entry) => entry.uid === uid);
  }

  incidents({ uid }) {
    return this.reports.flatMap(({ incidents }) => incidents).filter((incident) => incident.uid === uid);
  }

  stop() {
    for (const stream of this.streams.clients) stream.terminate();
    for (const cleanUp of this.cleanUps) cleanUp();
  }

  private broadcast(message: object) {
    for (const stream of this.streams.clients) stream.send(JSON.stringify(message));
  }
}
