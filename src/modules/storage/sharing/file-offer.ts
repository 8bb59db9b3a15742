import { parseKey, type ResourceKey } from '../../../api/resources/identity.js';
import type { Kind } from '../../../api/resources/kinds.js';
import { KEY, type SharedContent } from '../layout.js';
import type { Records } from '../records/records.js';
import type { Transaction } from '../records/transaction.js';
import { raiseFormat } from '../upkeep/raise-format.js';
import type { SharedFiles } from './shared-files.js';
import { newSharedId } from './shared-id.js';

/** Holds the bytes that a write brings. They are stored only if the store lacks them, however often its transaction runs. */
export class FileOffer {
  private readonly ownId: string;
  private readonly whole = new Set<string>();
  private readonly written = new Set<string>();

  constructor(
    private readonly sha256: string,
    private readonly writeAs: (id: string) => Promise<void>,
    private readonly records: Records,
    private readonly shared: SharedFiles,
  ) {
    this.ownId = newSharedId(sha256);
  }

  /** Does the slow part of `take` ahead of the transaction. */
  async stage(): Promise<void> {
    const [known] = await this.records.get<[SharedContent]>(KEY.content(this.sha256));
    await this.provide(known?.id ?? this.ownId);
  }

  /** Gives the id for a version's `files`. The transaction commits only if that file has not been given up since. */
  async take({ transaction, key: holder }: { transaction: Transaction; key: ResourceKey<Kind> }): Promise<string> {
    const key = KEY.content(this.sha256);
    const known = await transaction.get<SharedContent>(key);
    const id = known?.id ?? this.ownId;
    await this.provide(id);
    if (!known) {
      transaction.put(key, { id } satisfies SharedContent);
      await raiseFormat(transaction);
    }
    transaction.put(KEY.holder(id, holder), parseKey(holder));
    return id;
  }

  /** Removes what was written in vain, for a write that was refused or lost a race. Its outcome must be known. */
  async withdraw(): Promise<void> {
    for (const id of this.written) await this.shared.deleteIfUnheld(id);
  }

  /** A lost or damaged file is written again under its id, which heals every version that names it. */
  private async provide(id: string): Promise<void> {
    if (this.whole.has(id)) return;
    if (id === this.ownId || !(await this.shared.isWhole(id, this.sha256))) {
      this.written.add(id);
      await this.writeAs(id);
    }
    this.whole.add(id);
  }
}
