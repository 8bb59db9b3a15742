import { Injectable } from '@nestjs/common';
import { collectDefaultMetrics, Registry } from 'prom-client';

/** What a role serves at `/metrics`. */
@Injectable()
export class Metrics {
  /** For metrics with few series. A registry is rendered in one go, which stalls the event loop if it is large. */
  readonly registry = new Registry();
  private readonly sources: (() => AsyncIterable<string>)[] = [];
  private scraped = false;

  /** For series that grow with the number of functions: exposition text, in pieces with a pause between them. */
  addSource(source: () => AsyncIterable<string>): void {
    this.sources.push(source);
  }

  async *scrape(): AsyncGenerator<string> {
    // Process metrics keep timers and observers running, so they start only when someone wants them.
    if (!this.scraped) collectDefaultMetrics({ register: this.registry });
    this.scraped = true;
    yield await this.registry.metrics();
    for (const source of this.sources) yield* source();
  }
}
