import { messageOf } from '../../../api/errors.js';
import type { Instance } from '../instances/instance.js';
import type { Call } from './call.js';
import { HttpTransport } from './http-transport.js';
import { readResponseHead, type ResponseHead } from './response-head.js';
import { type Failure, whyUnsent } from './retry-policy.js';
import { SocketTransport } from './socket-transport.js';

/** A caller who reads nothing for this long, or for the function's timeout if that is longer, is cut off. */
const CALLER_STALL_MS = 60_000;
const REASON_PHRASE = /^[\x20-\x7e]+$/;

/** Carries one attempt to its instance, and tells the attempt what comes back. */
export interface Transport {
  send(url: string, headers: string[]): void;
  /** Lets go of the connection, which is fit for another call only if the exchange was `complete`. */
  disconnect(complete: boolean): void;
  /** Goes on reading an answer that `onData` paused. */
  resume(): void;
}

/**
 * One sending of a call to one instance, and the relay of its answer.
 *
 * The transports are not its subclasses, and nothing else that is made for each call may be a subclass either. The
 * bundler redefines the name of every class, and then Node 20 cannot optimize the constructor of a subclass, nor any
 * function that inlines it. It compiles them again and again, for as long as calls come.
 */
export class Attempt {
  readonly transport: Transport;
  settled = false;
  /** From here on, the call may have reached user code. */
  private handedOver = false;
  private refusal: string | undefined = undefined;
  /** Bytes of the answer's body that are still to come. */
  private remaining = Infinity;
  private written = false;
  private stalledAt: number | undefined = undefined;
  private timer: NodeJS.Timeout | undefined = undefined;

  constructor(
    readonly call: Call,
    readonly instance: Instance,
    private readonly timeoutMs: number,
  ) {
    this.transport = call.arrival.kind === 'websocket' ? new SocketTransport(this) : new HttpTransport(this);
  }

  /** Ends the attempt without telling the call. */
  cancel(complete = false): void {
    if (this.settled) return;
    this.settled = true;
    this.stopClock();
    this.transport.disconnect(complete);
  }

  onConnect(): void {
    this.handedOver = true;
    if (!this.settled) this.timer ??= setTimeout(Attempt.expire, this.timeoutMs, this);
  }

  onData(chunk: Buffer): boolean {
    if (this.settled || this.refusal !== undefined || this.remaining <= 0) return true;
    const { response } = this.call;
    this.written = true;
    this.remaining -= chunk.length;
    if (this.remaining <= 0) {
      response.end(chunk);
      return true;
    }
    this.timer?.refresh();
    if (response.write(chunk)) return true;
    if (this.stalledAt === undefined) response.once('drain', () => this.onDrain());
    this.stalledAt ??= performance.now();
    return false;
  }

  onError(error: unknown): void {
    // An error after the last byte of the answer is none to the caller.
    if (this.remaining <= 0) this.settle(undefined);
    else this.settle({ type: this.handedOver ? 'crashed' : whyUnsent(error), detail: messageOf(error) });
  }

  readHead(raw: readonly string[]): ResponseHead {
    return readResponseHead(raw, this.instance.endpoint.native, this.call.requestId, this.call.cors);
  }

  relayHead(status: number, raw: readonly string[], reason: string): void {
    if (this.settled || status < 200) return;
    const head = this.readHead(raw);
    // A refusal is read to its end, which keeps the connection.
    if (status === 503) this.refusal = head.refusal;
    if (this.refusal !== undefined) return;

    const { request, response } = this.call;
    this.call.answering(status, head.code);
    response.writeHead(status, REASON_PHRASE.test(reason) ? reason : undefined, head.headers);
    const bodiless = status === 204 || status === 304 || request.method === 'HEAD';
    this.remaining = bodiless ? 0 : (head.length ?? Infinity);
    if (this.remaining === 0) response.end();
    else process.nextTick(Attempt.flush, this);
  }

  relayEnd(): void {
    if (!this.settled && this.refusal === undefined && this.remaining > 0) this.call.response.end();
    this.settle(undefined, true);
  }

  settle(failure: Failure | undefined, complete = false): void {
    if (this.settled) return;
    this.cancel(complete);
    this.call.attemptEnded(this, this.refusal === undefined ? failure : { type: 'refused', detail: this.refusal });
  }

  stopClock(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private onDrain(): void {
    if (this.settled) return;
    this.stalledAt = undefined;
    this.timer?.refresh();
    this.transport.resume();
  }

  /** A head that came with its body has left with it, in one packet. One that came alone must not wait for it. */
  private static readonly flush = (attempt: Attempt): void => {
    if (attempt.settled || attempt.written) return;
    attempt.timer?.refresh();
    attempt.call.response.write('', 'latin1');
  };

  private static readonly expire = (attempt: Attempt): void => {
    const { stalledAt, timeoutMs } = attempt;
    if (stalledAt === undefined) {
      attempt.settle({
        type: 'timeout',
        detail: `The function sent nothing for ${timeoutMs / 1000} s, its timeoutSeconds.`,
      });
    } else if (performance.now() - stalledAt < CALLER_STALL_MS) attempt.timer?.refresh();
    else attempt.call.abandon();
  };
}
