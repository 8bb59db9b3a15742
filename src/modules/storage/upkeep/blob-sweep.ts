import { Injectable } from '@nestjs/common';
import { FileStore } from '../files/file-store.js';
import { KEY, type Ledger } from '../layout.js';
import { Records } from '../records/records.js';
import { StoreIdentity } from './store-identity.js';

/** Whatever else shares the folder or the bucket is left alone. */
const BLOB_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Removes the files that a crash left without a version. Several controllers may run it at once. */
@Injectable()
export class BlobSweep {
  constructor(
    private readonly records: Records,
    private readonly files: FileStore,
    private readonly identity: StoreIdentity,
  ) {}

  /** Gives the number removed. A file written after `before` stays, as its version may be about to be committed. */
  async run(before: Date): Promise<number> {
    const unused = new Set<string>();
    for await (const { id, modifiedAt } of this.files.list()) {
      if (modifiedAt < before && BLOB_ID.test(id)) unused.add(id);
    }
    for await (const { entries } of this.records.scan<Ledger>(KEY.ledgers)) {
      for (const id of entries.flatMap(({ blobs }) => blobs)) unused.delete(id);
    }
    // The records may have been wiped or swapped since the start.
    await this.identity.verify();
    for (const id of unused) await this.files.delete(id);
    await this.files.discardPartial(before);
    return unused.size;
  }
}
