// Between the routers and the pool manager.
import type { DurationList } from './durations.js';

export const POOL_PATH = {
  /** POST a `LookupRequest`. */
  lookup: '/v1/getServiceForFunction',
  /** POST a `TrialRequest`: 204 if the version loads. */
  trial: '/internal/trial',
  /** POST `{instance}`, whose call has timed out but may go on. Has it drained, and answers `{ended}`. */
  endInstance: '/internal/end-instance',
  /** A WebSocket: `PoolMessage`s go down and `RouterReport`s go up, as JSON text. */
  stream: '/v1/routers/stream',
} as const;

/** Each side sends something at least this often, and drops a peer that is silent for `STREAM_SILENCE_MS`. */
export const STREAM_HEARTBEAT_MS = 1000;
export const STREAM_SILENCE_MS = 10_000;

export interface VersionRef {
  name: string;
  uid: string;
}

export interface Endpoint {
  id: string;
  url: string;
  /** False for an image that speaks only Fission's plain protocol, and so never refuses a call unstarted. */
  native: boolean;
}

/** All instances of a version that may take new calls. One that is missing is draining or gone. */
export interface InstanceSet extends VersionRef {
  /** Grows with each change to any set, within one epoch. Lookup answers and the stream can overtake each other. */
  seq: number;
  instances: Endpoint[];
}

export interface LookupRequest {
  name: string;
  /** Without it, the live version. */
  uid?: string;
  /** Ids of instances that the caller could not reach, or that refused it for good. */
  avoid?: string[];
}

/** A lookup waits until the version has an instance, or fails with the reason, `stack` included. */
export interface LookupResult extends InstanceSet {
  url: string;
  epoch: string;
  /** Present when this lookup waited for a specialization. */
  coldStart?: { claimMs: number; fetchMs: number; loadMs: number };
}

export interface TrialRequest extends VersionRef {
  /** Names values of a secret that the controller keeps for the time of the trial. */
  trial: string;
}

export type PoolMessage =
  /** The first message: it replaces all that the router knew. */
  | { type: 'snapshot'; epoch: string; seq: number; sets: InstanceSet[] }
  | { type: 'set'; set: InstanceSet }
  | { type: 'heartbeat' };

export interface VersionLoad extends VersionRef {
  queued: number;
  /** Calls in flight now, by instance id, on draining instances too. An instance with none is left out. */
  inFlight: Record<string, number>;
  /** The most calls in flight and queued at once since the last report. */
  peak: number;
  /** Calls that ended since the last report. */
  calls: number;
  errors: number;
  /** Those that found the queue full. During an upgrade, a router may send neither this nor `durations`. */
  refused?: number;
  /** Of those that were not refused. */
  durations?: DurationList;
  /** During an upgrade, a pool manager of format 1 drops a router whose reports lack this. */
  latency: [];
}

export interface CallIncident extends VersionRef {
  /** `unreachable`: it could not connect, or the instance holds another version or stayed silent after a hang-up. */
  type: 'unreachable' | 'crashed' | 'timeout';
  instance: string;
  requestId: string;
  detail: string;
}

/**
 * Sent every heartbeat, and within milliseconds when a set has lost an instance, the last call on a removed instance
 * has ended, a queue has grown, or there is an incident.
 */
export interface RouterReport {
  /** The last `seq` from the stream that is in force: the router starts no call on an instance removed up to it. */
  ack: number;
  /** Replaces the last report's: a version that is left out has no calls here. */
  load: VersionLoad[];
  incidents: CallIncident[];
}
