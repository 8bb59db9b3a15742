export interface Entry {
  key: string;
  value: Buffer;
  /** The key was last written at this revision. */
  revision: number;
}

export type ListOptions = { after?: string; limit?: number };
export type Listing = { entries: Entry[]; revision: number };

export type Guard =
  /** The key was last written at this revision; 0 means that it does not exist. */
  | { key: string; revision: number }
  | { key: string; exists: true }
  /** No key starts with this prefix. */
  | { emptyPrefix: string };

export type Operation = { put: string; value: Buffer } | { delete: string } | { deletePrefix: string };

/** A commit holds all that one transaction did below the watched prefix, in order. */
export interface Commit {
  revision: number;
  /** A deleted key has no value. */
  changes: { key: string; value?: Buffer }[];
}

/** Every driver enforces etcd's bounds, so that what works on one works on all. */
export const MAX_TRANSACTION_OPERATIONS = 128;
export const MAX_TRANSACTION_BYTES = 1_500_000;

/**
 * A driver gives an ordered key-value store with multi-key compare-and-swap. Revisions grow with each transaction,
 * perhaps in jumps. A store that does not answer gives `store_unavailable` within a few seconds.
 */
export abstract class KeyValueDriver {
  /** Throws a `StartupError` for bad settings. A server that is merely down does not fail the start. */
  abstract start(): Promise<void>;

  abstract stop(): Promise<void>;

  /** Returns the entries for the keys, all as of one revision. */
  abstract get(...keys: string[]): Promise<(Entry | undefined)[]>;

  /** Lists the entries below a prefix, in key order, all as of the revision returned. `after` is a whole key. */
  abstract list(prefix: string, options?: ListOptions): Promise<Listing>;

  /** Counts the keys below a prefix, without reading their values. */
  abstract count(prefix: string): Promise<number>;

  /**
   * Applies all operations durably, and returns the new revision. If a guard fails, it returns undefined.
   * No key may be touched by two operations.
   */
  abstract commit(guards: Guard[], operations: Operation[]): Promise<number | undefined>;

  /**
   * Yields every commit below the prefix after a revision, once and in order, across outages, until the signal aborts.
   * Throws `revision_gone` for a revision that is too old, or that has not happened.
   */
  abstract watch(prefix: string, after: number, signal: AbortSignal): AsyncIterable<Commit>;
}
