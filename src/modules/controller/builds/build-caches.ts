import { Injectable } from '@nestjs/common';
import type { Readable } from 'node:stream';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { keyOf, namespaceOf } from '../../../api/resources/identity.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import type { FunctionChange, FunctionVersion } from '../functions/function-version.js';
import { Uploads } from '../uploads/uploads.js';

const withCache = (version: FunctionVersion, cache?: string): FunctionVersion => ({
  ...version,
  files: { ...version.files, cache },
});

/** A function has at most one cache, which is a file of the version whose build left it. */
async function holderOf(change: FunctionChange): Promise<FunctionVersion | undefined> {
  for (const { uid, fingerprint } of change.history.toReversed()) {
    const version = fingerprint === undefined ? undefined : await change.version(uid);
    if (version?.files['cache'] !== undefined) return version;
  }
  return undefined;
}

/** Keeps what a build in a pod leaves for the function's next build. To the controller a cache is only bytes. */
@Injectable()
export class BuildCaches {
  constructor(
    private readonly resources: ResourceStore,
    private readonly uploads: Uploads,
  ) {}

  async open(ref: VersionRef): Promise<Readable | undefined> {
    const { result: holder } = await this.resources.change(keyOf('function', ref), holderOf);
    return holder && this.resources.readFile(holder, 'cache');
  }

  async replace(ref: VersionRef, content: AsyncIterable<Uint8Array>): Promise<void> {
    await this.uploads.during(namespaceOf(ref), async (receive) => {
      const file = await (await receive(content, 'maxUnpackedBytes')).store();
      await this.resources.change(keyOf('function', ref), async (change: FunctionChange) => {
        const holder = await holderOf(change);
        if (holder) change.amend(withCache(holder));
        change.amend(withCache(await change.version(ref.uid), file));
      });
    });
  }
}
