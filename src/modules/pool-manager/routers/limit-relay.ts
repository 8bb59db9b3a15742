import type { RelayMessage } from '../../../api/protocol/rate-limits.js';
import type { RouterLink } from './router-hub.js';

const RELAYED = /^\{"type":"(counts|windows|wanted)"/;

const tell = (link: RouterLink, message: RelayMessage): void => link.send(JSON.stringify(message));

/** Passes the routers' rate limit counts among them. It keeps none, so a new pool manager has nothing to learn. */
export class LimitRelay {
  private readonly links = new Set<RouterLink>();

  attach(link: RouterLink): void {
    this.links.add(link);
    this.announce();
  }

  detach(link: RouterLink): void {
    this.links.delete(link);
    this.announce();
  }

  /** Returns false for a message that is not about rate limits. */
  receive(link: RouterLink, text: string): boolean {
    const type = RELAYED.exec(text)?.[1];
    if (type === undefined) return false;
    const others = [...this.links].filter((other) => other !== link);
    // The router that has been here longest knows the most.
    for (const other of type === 'wanted' ? others.slice(0, 1) : others) other.send(text);
    if (type === 'counts') tell(link, { type: 'confirmed' });
    return true;
  }

  private announce(): void {
    for (const link of this.links) tell(link, { type: 'routers', count: this.links.size });
  }
}
