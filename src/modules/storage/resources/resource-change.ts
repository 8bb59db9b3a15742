import { PlatformError } from '../../../api/errors.js';
import type { Kind } from '../../../api/resources/kinds.js';
import { blobsOf, type Current, KEY, type Ledger, type LedgerEntry, type Version, viewOf } from '../layout.js';
import type { Transaction } from '../records/transaction.js';
import { withMark } from '../sharing/ledger-mark.js';
import { moveHolds, resolveReferences } from './references.js';

/** More than one, so that history shrinks after the limit was lowered. */
const MAX_PRUNED_PER_WRITE = 8;

export function notFound(kind: Kind, name: string, uid?: string): PlatformError {
  const what = uid === undefined ? `no ${kind} named "${name}"` : `no version ${uid} of the ${kind} "${name}"`;
  return new PlatformError('not_found', `There is ${what}.`);
}

/** One change to one resource, inside a transaction. It makes at most one watch event. */
export class ResourceChange<K extends Kind, D = unknown> {
  private readonly ledger: Ledger;
  private readonly versions = new Map<string, Version<K, D>>();
  /** The version that the change concerns. */
  private subject: string | undefined;
  private amended = false;
  private removed = false;

  constructor(
    readonly transaction: Transaction,
    readonly kind: K,
    readonly name: string,
    private readonly before: Ledger | undefined,
  ) {
    this.ledger = structuredClone(before) ?? { entries: [], holds: {} };
  }

  get exists(): boolean {
    return this.ledger.entries.length > 0;
  }

  /** Oldest first. */
  get history(): readonly LedgerEntry[] {
    return this.ledger.entries;
  }

  get liveUid(): string | undefined {
    return this.ledger.liveUid;
  }

  get previousUid(): string | undefined {
    return this.ledger.previousUid;
  }

  /** The live version's uid, or without one the newest's. */
  get currentUid(): string | undefined {
    return this.ledger.liveUid ?? this.ledger.entries.at(-1)?.uid;
  }

  has(uid: string | undefined): uid is string {
    return this.ledger.entries.some((entry) => entry.uid === uid);
  }

  /** The named version, or the current one. Throws `not_found`. */
  async version(uid = this.currentUid): Promise<Version<K, D>> {
    const { kind, name } = this;
    if (!this.has(uid)) throw notFound(kind, name, this.exists ? uid : undefined);
    const version =
      this.versions.get(uid) ?? (await this.transaction.peek<Version<K, D>>(KEY.version(kind, name, uid)));
    if (!version) throw notFound(kind, name, uid);
    this.versions.set(uid, version);
    return version;
  }

  /** Adds a version, or stores the changed status of one. */
  put(version: Version<K, D>): void {
    this.amend(version);
    this.subject = version.resource.metadata.uid;
  }

  /** Stores a change to a version that no reader of the resource can see, and so makes no watch event. */
  amend(version: Version<K, D>): void {
    const { uid } = version.resource.metadata;
    const { pending, fingerprint, files } = version;
    const entry = { uid, pending, fingerprint, blobs: Object.values(files).filter((id) => id !== undefined) };
    const { entries } = this.ledger;
    entries[this.has(uid) ? entries.findIndex((known) => known.uid === uid) : entries.length] = entry;
    this.versions.set(uid, version);
    this.transaction.put(KEY.version(this.kind, this.name, uid), version);
    this.amended = true;
  }

  /** Makes a version the live one. The pointer only moves forward: false if a later version is live. */
  promote(uid: string): boolean {
    const position = (wanted?: string): number => this.ledger.entries.findIndex((entry) => entry.uid === wanted);
    if (position(uid) <= position(this.liveUid)) return uid === this.liveUid;
    Object.assign(this.ledger, { previousUid: this.liveUid, liveUid: uid });
    this.subject = uid;
    return true;
  }

  remove(): void {
    this.subject = this.currentUid;
    this.removed = true;
  }

  /** Adds all that follows from the change to the transaction. Gives the blobs that it leaves without a version. */
  async finish(keepVersions: number): Promise<string[]> {
    const { transaction, kind, name, subject, before } = this;
    if (subject === undefined && !this.amended) return [];
    const current: Current<K> = { version: await this.version(), liveUid: this.liveUid };
    const type = this.removed ? 'deleted' : before ? 'updated' : 'created';
    if (subject !== undefined)
      transaction.put(KEY.event, { type, kind, name, uid: subject, resource: viewOf(kind, current) });

    if (this.removed) {
      Object.assign(this.ledger, { entries: [], holds: {} });
      for (const key of [KEY.current(kind, name), KEY.ledger(kind, name)]) transaction.delete(key);
      for (const prefix of [KEY.version(kind, name), KEY.status(kind, name)]) transaction.deleteBelow(prefix);
    } else {
      await this.hold();
      if (subject !== undefined) await this.prune(keepVersions);
      transaction.put(KEY.current(kind, name), current);
      transaction.put(KEY.ledger(kind, name), withMark(this.ledger));
    }
    moveHolds(transaction, Object.values(before?.holds ?? {}).flat(), Object.values(this.ledger.holds).flat());
    const kept = blobsOf(this.ledger);
    return [...blobsOf(before)].filter((id) => !kept.has(id));
  }

  private isActive({ uid, pending }: LedgerEntry): boolean {
    return uid === this.currentUid || pending === true;
  }

  private async hold(): Promise<void> {
    const holds: Ledger['holds'] = {};
    for (const entry of this.ledger.entries) {
      const isNew = !this.before?.entries.some(({ uid }) => uid === entry.uid);
      if (!isNew && !this.isActive(entry)) continue;
      const keys =
        this.ledger.holds[entry.uid] ??
        (await resolveReferences(this.transaction, this, (await this.version(entry.uid)).references));
      if (this.isActive(entry)) holds[entry.uid] = keys;
    }
    this.ledger.holds = holds;
  }

  private async prune(keepVersions: number): Promise<void> {
    const { transaction, kind, name, ledger } = this;
    const pruned = new Set<string>();
    for (const entry of ledger.entries.slice(0, -keepVersions)) {
      if (this.isActive(entry) || entry.uid === this.subject || pruned.size === MAX_PRUNED_PER_WRITE) continue;
      if ((await transaction.keysBelow(KEY.usersOfVersion(kind, name, entry.uid), 1)).length > 0) continue;
      transaction.delete(KEY.version(kind, name, entry.uid));
      pruned.add(entry.uid);
    }
    ledger.entries = ledger.entries.filter(({ uid }) => !pruned.has(uid));
  }
}
