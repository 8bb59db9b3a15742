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

/** Tells whether a problem is worth waiting out: a cluster may add a node, and an image may be slow to start. */
export const mayPass = (problem: string): boolean =>
  problem.startsWith(STILL_STARTING) ||
  problem.startsWith(SETTING_UP) ||
  (isLackOfRoom(problem) && !saysDiskIsFull(problem));

/** No instance came, through no fault of the code or its environment. One may come later. */
export class NoRoom extends PlatformError {
  constructor(detail: string) {
    super('no_capacity', detail);
  }
}
