/** Calls within this part of a period are kept as one number, so a window's size does not depend on its limit. */
const SLOTS = 20;

export interface Rate {
  requests: number;
  periodMs: number;
}

/** Counts the calls that one address, subject or route has made in the last period, on all routers. */
export class Window {
  /** The other routers may not know of this many of this router's own calls yet. */
  unconfirmed = 0;
  /** A caller who is being refused is the last to be forgotten. */
  refused = false;
  private total = 0;
  /** This alternates the time of a slot's first call and its number of calls, oldest first. */
  private slots: number[] = [];

  /** The rate is the limit's own object, which an edit of the route changes. */
  constructor(private readonly rate: Rate) {}

  used(now: number): number {
    const { slots } = this;
    while ((slots[0] ?? Infinity) + this.rate.periodMs <= now) this.total -= slots.splice(0, 2)[1] ?? 0;
    return this.total;
  }

  add(now: number, calls: number): void {
    const { slots } = this;
    const last = slots.length - 1;
    if (last > 0 && now - (slots[last - 1] ?? 0) < this.rate.periodMs / SLOTS) slots[last] = (slots[last] ?? 0) + calls;
    else slots.push(now, calls);
    this.total += calls;
  }

  /** Returns how long it is until one more call fits. */
  waitMs(now: number): number {
    let used = this.used(now);
    let index = 0;
    for (; used >= this.rate.requests; index += 2) used -= this.slots[index + 1] ?? Infinity;
    return index === 0 ? 0 : (this.slots[index - 2] ?? now) + this.rate.periodMs - now;
  }

  /** Routers share no clock, so times travel as ages. */
  export(now: number): number[] {
    return this.slots.map((value, index) => (index % 2 === 0 ? Math.round(now - value) : value));
  }

  /** Takes another router's slots if they hold more calls. Both count the same calls, so they are not added up. */
  adopt(now: number, slots: number[]): void {
    const total = slots.reduce((sum, value, index) => sum + (index % 2) * value, 0);
    if (total <= this.used(now)) return;
    this.total = total;
    this.slots = slots.map((value, index) => (index % 2 === 0 ? now - value : value));
  }
}
