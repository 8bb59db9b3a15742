import type { Client, Dispatcher } from 'undici';
import { PlatformError } from '../../../api/errors.js';
import { Attempt } from './attempt.js';
import { textOf } from './response-head.js';

/**
 * An ordinary request, through undici's `dispatch`. It uses the handler interface with raw headers, since the newer one
 * wraps that and parses every header into an object. Error codes cannot tell whether a call was sent: `onConnect` does.
 */
export class HttpAttempt extends Attempt implements Dispatcher.DispatchHandler {
  private client: Client | undefined;
  private resumeReading: (() => void) | undefined;
  private dispatching = false;

  send(url: string, headers: string[]): void {
    const { request, body } = this.call;
    this.client = this.instance.connections.take();
    this.dispatching = true;
    this.client.dispatch(
      { method: request.method ?? 'GET', path: url, headers, body: body?.open(), blocking: false },
      this,
    );
    this.dispatching = false;
  }

  /** What undici rejects on the spot, such as `Host: [`, would fail on every instance and is the fault of none. */
  override onError(error: unknown): void {
    if (!this.dispatching || this.handedOver) super.onError(error);
    else this.call.fail(new PlatformError('invalid_argument', 'The request has a malformed path or header.'));
  }

  onHeaders(status: number, headers: Buffer[], resume: () => void, reason: string): boolean {
    this.resumeReading = resume;
    this.relayHead(status, headers, reason);
    return true;
  }

  onComplete(trailers: string[] | null): void {
    if (trailers?.length && !this.settled) {
      const names = trailers.filter((_, index) => index % 2 === 0);
      this.call.response.addTrailers(
        names.map((name, index): [string, string] => [textOf(name), textOf(trailers[2 * index + 1])]),
      );
    }
    this.relayEnd();
  }

  protected disconnect(complete: boolean): void {
    if (complete && this.client) this.instance.connections.giveBack(this.client);
    else void this.client?.destroy();
  }

  protected resume(): void {
    this.resumeReading?.();
  }
}
