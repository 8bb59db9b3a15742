import { Leadership } from '../backend.js';

/** Local instances belong to the pool manager that started them, so there is nobody to share the role with. */
export class SoleLeadership extends Leadership {
  readonly holderUrl = undefined;

  acquire(): Promise<void> {
    return Promise.resolve();
  }

  release(): Promise<void> {
    return Promise.resolve();
  }
}
