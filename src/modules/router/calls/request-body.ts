import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';

/** What keeping a chunk costs beside its bytes, so that a body sent byte by byte is bounded too. */
const CHUNK_OVERHEAD = 128;

/** The memory that all calls share for bodies that may have to be sent again. */
export class ReplayBudget {
  readonly perCall: number;
  /** What calls that wait leave to those that run. */
  readonly reserved: number;

  constructor(public free: number) {
    this.perCall = free / 4;
    this.reserved = free / 2;
  }
}

export interface BodyOwner {
  readonly maxBodyBytes: number;
  bodyTooLarge(): void;
}

/**
 * A request's body on its way to an instance. An attempt destroys the stream that it is given, so each gets one of
 * its own, which starts with a copy of what the earlier ones were sent.
 */
export class RequestBody {
  /** A body that had arrived in full before it was first needed. Node's own buffer bounds it. */
  private whole: Buffer | undefined = undefined;
  /** All that has been read, or undefined once some of it is gone. */
  private kept: Buffer[] | undefined = [];
  private charged = 0;
  private received = 0;
  private reading = false;
  private outlet: Readable | undefined = undefined;

  constructor(
    private readonly request: IncomingMessage,
    /** Undefined for a chunked body. */
    readonly length: number | undefined,
    private readonly budget: ReplayBudget,
    private readonly owner: BodyOwner,
  ) {}

  get replayable(): boolean {
    return this.kept !== undefined;
  }

  /** The body from its first byte. */
  open(): Buffer | Readable {
    if (this.whole) return this.whole;
    if (!this.reading && this.request.readableLength === this.length) {
      this.whole = this.request.read() as Buffer;
      return this.whole;
    }
    this.listen();

    // Nothing is read before the attempt asks, so one that fails sooner costs none of the budget.
    const outlet = new Readable({
      read: () => {
        if (this.outlet === outlet) this.request.resume();
      },
    });
    for (const chunk of this.kept ?? []) outlet.push(chunk);
    if (this.request.readableEnded) outlet.push(null);
    this.outlet = outlet;
    return outlet;
  }

  /** For a call that waits. That its caller has hung up shows only behind all that the caller has sent. */
  readAhead(): void {
    if (this.whole || this.request.complete || !this.hasRoomAhead) return;
    this.listen();
    this.request.resume();
  }

  /** Stops reading until the next `open`. */
  suspend(): void {
    this.outlet = undefined;
    if (this.reading) this.request.pause();
  }

  /** The body will not be sent again. */
  forget(): void {
    this.budget.free += this.charged;
    this.charged = 0;
    this.kept = undefined;
  }

  /** The call has ended: what is still to come is dropped. */
  close(): void {
    this.forget();
    this.outlet = undefined;
    if (this.reading) this.request.removeAllListeners('data');
    this.request.resume();
  }

  private get hasRoomAhead(): boolean {
    const { free, reserved, perCall } = this.budget;
    return this.replayable && free > reserved && Math.max(this.length ?? 0, this.charged) < perCall;
  }

  private listen(): void {
    if (!this.reading) this.request.pause().on('data', this.onData.bind(this)).on('end', this.onEnd.bind(this));
    this.reading = true;
  }

  private onData(chunk: Buffer): void {
    this.received += chunk.length;
    if (this.received > this.owner.maxBodyBytes) {
      this.owner.bodyTooLarge();
      return;
    }
    this.keep(chunk);
    if (!(this.outlet?.push(chunk) ?? this.hasRoomAhead)) this.request.pause();
  }

  private onEnd(): void {
    this.outlet?.push(null);
  }

  private keep(chunk: Buffer): void {
    if (!this.kept) return;
    const cost = chunk.length + CHUNK_OVERHEAD;
    const isOver = cost > this.budget.free || Math.max(this.length ?? 0, this.charged + cost) > this.budget.perCall;
    // With no attempt to take it, this is the only copy.
    if (isOver && this.outlet) {
      this.forget();
      return;
    }
    this.budget.free -= cost;
    this.charged += cost;
    this.kept.push(chunk);
  }
}
