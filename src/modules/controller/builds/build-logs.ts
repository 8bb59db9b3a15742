import { Injectable } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { resourcePath } from '../../../api/clients/controller-client.js';
import { hasCode } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import type { LogLine } from '../../../api/protocol/observations.js';
import { keyOf, type ResourceId } from '../../../api/resources/identity.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { Reader } from '../auth/visibility.js';
import type { FunctionData, FunctionVersion } from '../functions/function-version.js';
import { packLogLine } from '../functions/version-pack.js';
import { OpenStreams } from '../http/open-streams.js';
import { JSON_LINES } from '../observations/observation-schemas.js';
import { Peers } from '../peers/peers.js';

const HEAD_TIMEOUT_MS = 4000;
const ATTEMPTS = 20;
const RETRY_MS = 100;

/** A build's log is with the pool manager while the build runs, and in the FileStore afterwards. */
@Injectable()
export class BuildLogs {
  constructor(
    private readonly resources: ResourceStore,
    private readonly peers: Peers,
    private readonly streams: OpenStreams,
  ) {}

  /** Answers with the log of the named version, or of the newest. */
  async send(id: ResourceId, uid: string | undefined, follow: boolean, reply: FastifyReply): Promise<void> {
    const signal = this.streams.track(reply);
    const seesCode = new Reader(reply.request.principal).deploys(id.namespace);
    const log = await (seesCode ? this.open(id, uid, follow) : this.withheld(id, uid));
    const response = reply.hijack().raw;
    response.writeHead(200, { 'content-type': JSON_LINES, [HEADER.requestId]: reply.request.id }).flushHeaders();
    // A failure has cut the connection, which is all that can be said once the answer has begun.
    await pipeline(log ?? [], response, { signal }).catch(() => undefined);
  }

  /** Compilers quote the lines that they refuse, and any line of a build's log may be theirs. */
  private async withheld(id: ResourceId, uid: string | undefined): Promise<Readable> {
    const { metadata } = (await this.resources.get(keyOf('function', id), uid)).version.resource;
    const message = "A build's log may quote the code, so only a deployer sees its lines.";
    const line: LogLine = { time: metadata.createdAt, stream: 'platform', message, instance: '', uid: metadata.uid };
    return Readable.from([`${JSON.stringify(line)}\n`], { objectMode: false });
  }

  private async open(id: ResourceId, uid: string | undefined, follow: boolean): Promise<Readable | undefined> {
    uid ??= (await this.resources.ledger(keyOf('function', id))).entries.at(-1)?.uid;
    // Neither has it just before the pool manager hears of the build, or when the build ends between the two looks.
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const { version } = await this.resources.get<'function', FunctionData>(keyOf('function', id), uid);
      if (version.files['log'] !== undefined || !version.data.builtWith) return this.ofEndedBuild(version);
      const running = await this.ofRunningBuild(id, uid, follow);
      if (running) return running;
      await sleep(RETRY_MS);
    }
    return undefined;
  }

  /** A version that needed no build may still have been prepared. */
  private async ofEndedBuild(version: FunctionVersion): Promise<Readable> {
    const log = version.files['log'] === undefined ? undefined : await this.resources.readFile(version, 'log');
    const last = packLogLine(version);
    async function* lines(): AsyncGenerator {
      yield* log ?? [];
      if (last) yield `${JSON.stringify(last)}\n`;
    }
    // A reader that leaves before the first line never starts the generator, which would close the file.
    return Readable.from(lines(), { objectMode: false }).once('close', () => log?.destroy());
  }

  private async ofRunningBuild(
    id: ResourceId,
    uid: string | undefined,
    follow: boolean,
  ): Promise<Readable | undefined> {
    const slow = new AbortController();
    const timer = setTimeout(() => slow.abort(new Error('it took too long')), HEAD_TIMEOUT_MS);
    try {
      const options = { query: { uid, follow }, signal: slow.signal, timeoutMs: follow ? 0 : HEAD_TIMEOUT_MS };
      return (await this.peers.poolManager.send(resourcePath('function', id, '/build-logs'), options)).body;
    } catch (error) {
      if (hasCode(error, 'not_found')) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
