// The stored format. docs/stored-data.md describes it; a change that older programs would misread needs a new number.
import type { Kind, View, WatchEvent } from '../../api/resources/kinds.js';

export const FORMAT_VERSION = 2;

/** The blob that holds the store's id. */
export const STORE_ID_BLOB = 'store-id';

/** A key that ends in a slash is a prefix. */
export const KEY = {
  identity: 'identity',
  seeded: 'seeded',
  event: 'event',
  current: (kind: Kind, name = '') => `current/${kind}/${name}`,
  ledger: (kind: Kind, name: string) => `ledgers/${kind}/${name}`,
  ledgers: 'ledgers/',
  version: (kind: Kind, name: string, uid = '') => `versions/${kind}/${name}/${uid}`,
  status: (kind: Kind, name: string, topic = '') => `status/${kind}/${name}/${topic}`,
  users: (kind: Kind, name: string) => `users/${kind}/${name}/`,
  /** `uid` is `-` for users of whichever version is live. */
  usersOfVersion: (kind: Kind, name: string, uid: string) => `users/${kind}/${name}/${uid}/`,
  content: (sha256 = '') => `contents/${sha256}`,
  holders: (id: string) => `holders/${id}/`,
  holder: (id: string, kind: Kind, name: string) => `holders/${id}/${kind}/${name}`,
  route: (digest: string) => `routes/${digest}`,
  activeCanary: (functionName: string) => `active-canaries/${functionName}`,
  pending: (name?: string, uid = '') => (name === undefined ? 'pending/' : `pending/${name}/${uid}`),
};

export interface Identity {
  format: number;
  id: string;
  /** Whether the FileStore has been given the id. */
  paired: boolean;
}

/** The shared file that has the bytes with some digest. */
export interface SharedContent {
  id: string;
}

export interface Reference {
  /** The field that refers, for errors. */
  field: string;
  kind: Kind;
  name: string;
  uid?: string;
}

export interface Version<K extends Kind = Kind, D = unknown> {
  /** Only its read-only status fields ever change. */
  resource: View<K>;
  references: Reference[];
  /** Ids of blobs, by their role. Versions of one resource may share any blob; two resources only an offered one. */
  files: Partial<Record<string, string>>;
  /** What the kind keeps beside the resource and never shows. */
  data: D;
  /** It may yet become live, so it is kept, and so is what it refers to. */
  pending?: boolean;
  /** Equal for versions that can share their derived files. */
  fingerprint?: string;
}

/** A copy of the live version, or without one the newest, so that the usual read takes one key. */
export interface Current<K extends Kind = Kind, D = unknown> {
  version: Version<K, D>;
  liveUid?: string;
}

export interface LedgerEntry extends Pick<Version, 'pending' | 'fingerprint'> {
  uid: string;
  blobs: string[];
}

/** Every change to a resource rewrites its ledger, so comparing that one key guards all of its records. */
export interface Ledger {
  /** Oldest first. */
  entries: LedgerEntry[];
  liveUid?: string;
  /** The version that was live before. */
  previousUid?: string;
  /** The keys below `users/` that the current and the pending versions hold, by uid. */
  holds: Record<string, string[]>;
}

export const blobsOf = (ledger: Ledger | undefined): Set<string> =>
  new Set(ledger?.entries.flatMap(({ blobs }) => blobs));

export type StoredEvent = Omit<WatchEvent, 'revision'>;

export function viewOf<K extends Kind>(kind: K, { version, liveUid }: Current<K>): View<K> {
  return kind === 'function' ? { ...version.resource, liveUid } : version.resource;
}
