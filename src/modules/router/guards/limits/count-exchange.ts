import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RelayedMessage, RelayMessage, WindowsMessage } from '../../../../api/protocol/rate-limits.js';
import type { Limit } from './limit.js';
import type { Window } from './window.js';

/** Counts that nothing waits for share one message within this time. */
const BATCH_MS = 20;
/** A pool manager that confirms nothing for this long is taken to be away, until it does. */
const CONFIRM_MS = 1000;
const MAX_BATCH = 10_000;
const HAND_OVER_SLICE = 500;

type Batch = Map<Window, [limit: string, key: string, calls: number]>;

export interface ExchangeHost {
  /** Returns false if the message could not be sent. */
  send(message: RelayedMessage): boolean;
  limit(name: string): Limit | undefined;
  limitNames(): string[];
  /** The other routers have been told more, or can no longer be told. */
  progressed(): void;
}

/** Tells the other routers what this one has counted, and adds what they have counted to its windows. */
export class CountExchange {
  /** This many routers shared the limits when the pool manager last said so. */
  routers = 1;
  private connected = false;
  private stalled = false;
  private unsent: Batch = new Map();
  private readonly inFlight: Batch[] = [];
  private urgent = false;
  private batchTimer: NodeJS.Timeout | undefined;
  private confirmTimer: NodeJS.Timeout | undefined;
  /** This router is about to ask for the windows of these limits. */
  private readonly wanted = new Set<string>();
  /** It has yet to send the windows of these. */
  private readonly owed = new Set<string>();
  private handingOver = false;

  constructor(private readonly host: ExchangeHost) {}

  /** Tells whether there are other routers, and they can be told. */
  get sharing(): boolean {
    return this.routers > 1 && this.connected && !this.stalled;
  }

  record(limit: Limit, key: string, window: Window): void {
    window.unconfirmed++;
    const count = this.unsent.get(window);
    if (count) count[2]++;
    else this.unsent.set(window, [limit.name, key, 1]);
    if (this.unsent.size >= MAX_BATCH) this.flush();
    else this.batchTimer ??= setTimeout(this.flush, BATCH_MS).unref();
  }

  /** Sends the counts at the end of this turn of the event loop, or as soon as the last ones are confirmed. */
  hurry(): void {
    if (this.urgent || this.unsent.size === 0) return;
    this.urgent = true;
    if (this.inFlight.length === 0) setImmediate(this.flush);
  }

  /** Asks another router what has been counted against a limit so far. */
  want(name: string): void {
    if (!this.sharing) return;
    if (this.wanted.size === 0) setImmediate(this.ask);
    this.wanted.add(name);
  }

  receive(message: RelayMessage): void {
    const now = performance.now();
    if (message.type === 'counts') {
      for (const [name, key, calls] of message.counts) this.host.limit(name)?.windowOf(key).add(now, calls);
    } else if (message.type === 'windows') {
      for (const [key, slots] of message.windows) this.host.limit(message.limit)?.windowOf(key).adopt(now, slots);
    } else if (message.type === 'wanted') void this.handOver(message.limits);
    else if (message.type === 'confirmed') this.onConfirmed();
    else {
      const wasAlone = !this.connected || this.routers === 1;
      this.routers = message.count;
      this.connected = true;
      if (wasAlone) for (const name of this.host.limitNames()) this.want(name);
      this.host.progressed();
    }
  }

  disconnected(): void {
    this.connected = false;
    for (const batch of [...this.inFlight.splice(0), this.unsent]) settle(batch);
    this.unsent = new Map();
    this.awaitConfirmation();
    this.host.progressed();
  }

  private readonly ask = (): void => {
    if (this.connected) this.host.send({ type: 'wanted', limits: [...this.wanted] });
    this.wanted.clear();
  };

  private readonly flush = (): void => {
    clearTimeout(this.batchTimer);
    this.batchTimer = undefined;
    this.urgent = false;
    const batch = this.unsent;
    if (batch.size === 0) return;
    this.unsent = new Map();
    if (!this.host.send({ type: 'counts', counts: [...batch.values()] })) {
      settle(batch);
      this.host.progressed();
    } else if (this.inFlight.push(batch) === 1) this.awaitConfirmation();
  };

  private onConfirmed(): void {
    settle(this.inFlight.shift());
    this.awaitConfirmation();
    if (this.urgent) this.flush();
    this.host.progressed();
  }

  private awaitConfirmation(): void {
    this.stalled = false;
    clearTimeout(this.confirmTimer);
    if (this.inFlight.length === 0) return;
    this.confirmTimer = setTimeout(() => {
      this.stalled = true;
      this.host.progressed();
    }, CONFIRM_MS).unref();
  }

  /** Sends the windows of some limits in slices, so that no call is stalled. */
  private async handOver(names: string[]): Promise<void> {
    for (const name of names) this.owed.add(name);
    if (this.handingOver) return;
    this.handingOver = true;
    for (const name of this.owed) {
      this.owed.delete(name);
      const entries = [...(this.host.limit(name)?.windows.entries() ?? [])];
      while (entries.length > 0 && this.connected) {
        // Counts that followed the windows that hold them would be counted twice.
        this.flush();
        const now = performance.now();
        const slice = entries.splice(-HAND_OVER_SLICE).filter(([, window]) => window.used(now) > 0);
        const windows: WindowsMessage['windows'] = slice.map(([key, window]) => [key, window.export(now)]);
        if (windows.length > 0) this.host.send({ type: 'windows', limit: name, windows });
        await nextTurn();
      }
    }
    this.handingOver = false;
  }
}

function settle(batch: Batch | undefined): void {
  for (const [window, [, , calls]] of batch ?? []) window.unconfirmed -= calls;
}
