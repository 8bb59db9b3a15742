import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import type { PendingVersion, BuildResult } from '../../../api/protocol/internal.js';
import type { LogLine } from '../../../api/protocol/observations.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { idKey, type IdKey, idOf, keyOf, namespaceOf, type ResourceId } from '../../../api/resources/identity.js';
import { KEY } from '../../storage/layout.js';
import { Records } from '../../storage/records/records.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { Peers } from '../peers/peers.js';
import { Uploads } from '../uploads/uploads.js';
import { advance, type FunctionChange, type FunctionVersion } from '../functions/function-version.js';

const MAX_ERROR_LENGTH = 8000;
const MAX_LOG_BYTES = 4 * 1024 * 1024;

type Changed = FunctionVersion | undefined;

/** Takes pending versions through their build and their verification, as the pool manager reports them. */
@Injectable()
export class BuildsService {
  private readonly syncing = new Set<{ key: IdKey; done: Promise<unknown> }>();

  constructor(
    private readonly resources: ResourceStore,
    private readonly records: Records,
    private readonly uploads: Uploads,
    private readonly peers: Peers,
  ) {}

  async pending(): Promise<PendingVersion[]> {
    const all: PendingVersion[] = [];
    for await (const work of this.records.scan<PendingVersion>(KEY.allPending)) all.push({ ...work, ...idOf(work) });
    return all;
  }

  /** Waits until the roles of this process know of the steps that have ended, so that `ready` means being served. */
  async synced(id: ResourceId): Promise<void> {
    const relevant = [...this.syncing].filter(({ key }) => key === idKey(id));
    await Promise.all(relevant.map(({ done }) => done));
  }

  async receiveOutput(ref: VersionRef, content: AsyncIterable<Uint8Array>, isFile: boolean): Promise<void> {
    await this.uploads.during(namespaceOf(ref), async (receive) => {
      const output = await receive(content, 'maxUnpackedBytes');
      if (!isFile && (await output.inspect(undefined)).format !== 'tar.gz') {
        throw PlatformError.invalid({ field: 'body', message: "a build's output must be a tar.gz" });
      }
      await output.shared.stage();
      await this.update(ref, async (change, version) => {
        if (version.data.step !== 'build') return undefined;
        const files = { ...version.files, output: await output.shared.take(change) };
        const described = { ...output.checksum, ...(isFile && { format: 'file' as const }) };
        return advance(change, { ...version, files, data: { ...version.data, output: described } });
      });
    });
  }

  async report({ step, error, log = [], ...ref }: BuildResult): Promise<void> {
    // A build that worked has already left its step, by uploading.
    const failure = step === 'build' ? (error ?? 'The build ended without any output.') : error;
    await this.uploads.during(namespaceOf(ref), async (receive) => {
      const upload = step === 'build' ? await receive([lastLines(log)], 'maxUnpackedBytes') : undefined;
      const id = await upload?.store();
      const after = await this.update(ref, (change, version) => {
        const keepsLog = id !== undefined && version.files['log'] === undefined;
        const logged = keepsLog ? { ...version, files: { ...version.files, log: id } } : version;
        if (version.data.step === step) return advance(change, logged, failure?.slice(0, MAX_ERROR_LENGTH));
        return keepsLog ? logged : undefined;
      });
      if (after?.files['log'] !== id) await upload?.discard();
    });
  }

  /** Returns the version as it was written. `next` returns undefined if it needs no change. */
  private async update(
    ref: VersionRef,
    next: (change: FunctionChange, version: FunctionVersion) => Promise<Changed> | Changed,
  ): Promise<Changed> {
    const { uid } = ref;
    const committed = this.resources.change(keyOf('function', ref), async (change: FunctionChange) => {
      const before = change.has(uid) ? await change.version(uid) : undefined;
      const after = before && (await next(change, before));
      if (!after) return undefined;
      change.put(after);
      if (before.pending && after.resource.status === 'ready' && after.data.promote) change.promote(uid);
      return after;
    });
    const sync = {
      key: idKey(ref),
      done: committed.then(
        ({ revision }) => this.peers.syncLocal(revision),
        () => undefined,
      ),
    };
    this.syncing.add(sync);
    void sync.done.then(() => this.syncing.delete(sync));
    return (await committed).result;
  }
}

/** Writes JSON lines. The end of a log says why a build failed, so that is the part to keep. */
function lastLines(log: LogLine[]): Buffer {
  const bytes = Buffer.from(log.map((line) => `${JSON.stringify(line)}\n`).join(''));
  return bytes.length <= MAX_LOG_BYTES ? bytes : bytes.subarray(bytes.indexOf('\n', -MAX_LOG_BYTES) + 1);
}
