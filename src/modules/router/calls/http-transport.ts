import type { Client, Dispatcher } from 'undici';
import { PlatformError } from '../../../api/errors.js';
import type { Attempt, Transport } from './attempt.js';
import { textOf } from './response-head.js';

/**
 * An ordinary request, through undici's `dispatch`. It uses the handler interface with raw headers, since the newer one
 * wraps that and parses every header into an object. Error codes cannot tell whether a call was sent: `onConnect` does.
 */
export class HttpTransport implements Transport, Dispatcher.DispatchHandler {
  private client: Client | undefined = undefined;
  private resumeReading: (() => void) | undefined = undefined;
  private dispatching = false;

  constructor(private readonly attempt: Attempt) {}

  send(url: string, headers: string[]): void {
    const { request, body } = this.attempt.call;
    this.client = this.attempt.instance.connections.take();
    this.dispatching = true;
    this.client.dispatch(
      { method: request.method ?? 'GET', path: url, headers, body: body?.open(), blocking: false },
      this,
    );
    this.dispatching = false;
  }

  onConnect(): void {
    this.attempt.onConnect();
  }

  /** What undici rejects on the spot, such as `Host: [`, would fail on every instance and is the fault of none. */
  onError(error: unknown): void {
    if (!this.dispatching || this.attempt.handedOver) this.attempt.onError(error);
    else this.attempt.call.fail(new PlatformError('invalid_argument', 'The request has a malformed path or header.'));
  }

  onHeaders(status: number, headers: Buffer[], resume: () => void, reason: string): boolean {
    this.resumeReading = resume;
    this.attempt.relayHead(status, headers, reason);
    return true;
  }

  onData(chunk: Buffer): boolean {
    return this.attempt.onData(chunk);
  }

  onComplete(trailers: string[] | null): void {
    if (trailers?.length && !this.attempt.settled) {
      const names = trailers.filter((_, index) => index % 2 === 0);
      this.attempt.call.response.addTrailers(
        names.map((name, index): [string, string] => [textOf(name), textOf(trailers[2 * index + 1])]),
      );
    }
    this.attempt.relayEnd();
  }

  disconnect(complete: boolean): void {
    if (complete && this.client) this.attempt.instance.connections.giveBack(this.client);
    else void this.client?.destroy();
  }

  resume(): void {
    this.resumeReading?.();
  }
}
