import { Injectable } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import { MAX_PACK_BYTES, type PackReport } from '../../../api/protocol/internal.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { keyOf, namespaceOf } from '../../../api/resources/identity.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { atMost } from '../uploads/at-most.js';
import { Uploads } from '../uploads/uploads.js';
import type { FunctionChange } from '../functions/function-version.js';
import { withPack } from '../functions/version-pack.js';

const MAX_NOTE_LENGTH = 1000;

/** Keeps the load pack that an instance's fetcher has made. To the controller a pack is only bytes. */
@Injectable()
export class PackStore {
  constructor(
    private readonly resources: ResourceStore,
    private readonly uploads: Uploads,
  ) {}

  async replace(ref: VersionRef, report: PackReport, content: AsyncIterable<Uint8Array>): Promise<void> {
    const { key, replaces } = report;
    const note = report.note.slice(0, MAX_NOTE_LENGTH);
    await this.uploads.during(namespaceOf(ref), async (receive) => {
      const upload =
        key === undefined ? undefined : await receive(atMost(MAX_PACK_BYTES, 'A pack', content), 'maxUnpackedBytes');
      const stored = upload && key !== undefined ? { key, ...upload.checksum } : undefined;
      const file = await upload?.store();
      await this.resources.change(keyOf('function', ref), async (change: FunctionChange) => {
        const version = await change.version(ref.uid);
        if (version.data.pack?.stored?.sha256 !== replaces) {
          throw new PlatformError('version_mismatch', 'The load pack has been replaced in the meantime.');
        }
        // Every instance of a version that can have no pack says so.
        if (!stored && replaces === undefined && version.data.pack?.note === note) return;
        change.amend(withPack(version, { stored, note, time: new Date().toISOString() }, file));
      });
    });
  }
}
