import { PlatformError } from '../../../api/errors.js';
import { Tally } from '../../platform/tally.js';

/**
 * Divides a bounded number of places among namespaces. One gets another place only while it holds fewer than are free.
 * So alone it can take half of them, a second busy one half of the rest, and a quiet one still finds room.
 */
export class FairShare {
  private readonly held = new Tally();
  private free: number;

  constructor(
    places: number,
    /** A refusal calls the places by this word. */
    private readonly what: string,
    private readonly retrySeconds: number,
  ) {
    this.free = places;
  }

  take(namespace: string): void {
    const held = this.held.get(namespace);
    if (held >= this.free) {
      const detail = `This namespace has ${held} ${this.what} at this controller, which is all that its share allows.`;
      throw new PlatformError('too_many_requests', detail, { headers: { 'retry-after': String(this.retrySeconds) } });
    }
    this.held.add(namespace, 1);
    this.free--;
  }

  release(namespace: string): void {
    this.held.add(namespace, -1);
    this.free++;
  }
}
