import { PlatformError, saysDiskIsFull } from '../../../api/errors.js';

/** A pool's problem begins with these words when the cluster is full, or has no node that fits. */
export const NO_NODE = 'No node can take the pod';

/** A pool's problem begins with these words while its pods are overdue, and may yet come. */
export const STILL_STARTING = 'The pod is not serving yet';

/** A pool's problem begins with these words while the interpreter of its instances is being prepared. */
export const SETTING_UP = 'Python is being set up';

/** Tells whether a pool's problem passes once other instances have gone. */
export const isLackOfRoom = (problem: string): boolean =>
  problem.startsWith(NO_NODE) || problem.includes('exceeded quota') || saysDiskIsFull(problem);

/** Tells whether pods that run take the room that a new one lacks. A pod may also fit nowhere for its own settings. */
export const isClusterFull = (problem: string): boolean =>
  isLackOfRoom(problem) && !saysDiskIsFull(problem) && /Insufficient |Too many pods|exceeded quota/.test(problem);

/** Tells whether a problem is worth waiting out: a cluster may add a node, and an image may be slow to start. */
export const mayPass = (problem: string): boolean =>
  problem.startsWith(STILL_STARTING) ||
  problem.startsWith(SETTING_UP) ||
  (isLackOfRoom(problem) && !saysDiskIsFull(problem));

export const notServed = (environment: string, namespace: string): PlatformError =>
  new PlatformError(
    'function_load_failed',
    `The environment "${environment}" does not serve the namespace "${namespace}".`,
  );

/** No instance came, through no fault of the code or its environment. One may come later. */
export class NoRoom extends PlatformError {
  constructor(detail: string) {
    super('no_capacity', detail);
  }
}
