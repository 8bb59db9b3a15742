import type { Endpoint } from '../../../api/protocol/pool.js';
import { Connection } from './connection.js';

/**
 * The connections to one instance. Each carries one call at a time, so that a failure leaves no doubt about another
 * call. They are a stack, which reuses the warmest and lets the others close.
 */
export class Connections {
  private readonly idle: Connection[] = [];

  constructor(private readonly endpoint: Endpoint) {}

  take(): Connection {
    return this.idle.pop() ?? new Connection(this.endpoint);
  }

  giveBack(connection: Connection): void {
    this.idle.push(connection);
  }

  closeIdle(): void {
    for (const connection of this.idle.splice(0)) connection.destroy();
  }
}
