import { Injectable } from '@nestjs/common';
import { Drainer } from '../instances/drainer.js';
import { type Contention, NamespaceRoom } from '../instances/namespace-room.js';
import { Versions } from '../instances/versions.js';
import { byPriority, inFairOrder, type RankedNeed } from '../policies/allocation.js';
import { chooseToShed } from '../policies/eviction.js';
import { admit } from '../policies/namespace-limits.js';
import type { WaitingClaim } from '../pools/claim.js';
import { Pools } from '../pools/pools.js';
import { Evictions } from './evictions.js';

/** One balance makes room for at most this many needs of a namespace. The next one goes on from there. */
const NEEDS_AT_ONCE = 20;

/**
 * Keeps each namespace within its limit, over all pools, and makes room for its claims among its own instances. It
 * looks only at the namespaces that have a claim waiting or are over their limit.
 */
@Injectable()
export class Quotas {
  private readonly over = new Set<string>();

  constructor(
    private readonly room: NamespaceRoom,
    private readonly pools: Pools,
    private readonly versions: Versions,
    private readonly evictions: Evictions,
    private readonly drainer: Drainer,
  ) {}

  /** Has the next balance shrink the namespace, if its limit has fallen below what it has. */
  check(namespace: string): void {
    if (this.versions.instancesIn(namespace).size > this.room.limitOf(namespace)) this.over.add(namespace);
  }

  balance(now: number): void {
    for (const namespace of this.over) this.shed(namespace, now);
    this.over.clear();

    const contended = new Map<string, Contention>();
    for (const [namespace, claims] of this.claimsByNamespace()) {
      const room = Math.max(0, this.room.roomOf(namespace));
      const wanted = claims.reduce((total, { count }) => total + count, 0);
      if (wanted > room) contended.set(namespace, this.ration(namespace, claims, room, now));
    }
    this.room.contended = contended;
    for (const pool of this.pools.all()) pool.serveClaims();
  }

  private claimsByNamespace(): Map<string, WaitingClaim[]> {
    const groups = new Map<string, WaitingClaim[]>();
    for (const claim of this.pools.all().flatMap(({ waiting }) => [...waiting])) {
      const group = groups.get(claim.namespace) ?? [];
      group.push(claim);
      groups.set(claim.namespace, group);
    }
    return groups;
  }

  private ration(namespace: string, claims: WaitingClaim[], room: number, now: number): Contention {
    const { admitted, withheld } = admit(claims, room, NEEDS_AT_ONCE);
    const own = [...this.versions.instancesIn(namespace)];
    const grants = new Map(admitted.map(({ key, held }) => [key, held + 1]));
    const hasExtraPlace = this.room.hasExtraPlace(namespace);
    const changes = claims.filter(({ key, forChange }) => forChange === true && !grants.has(key));
    if (changes.length > 0 && this.room.roomForChange(namespace) > room) {
      const change = this.nextChange(changes);
      if (change) grants.set(change.key, change.held + 1);
    }
    // A change waits for the extra place. Meanwhile a deploy or a trial may take that of an instance that has long been idle.
    const needs = withheld.flatMap((need) => {
      if (!need.forChange || !hasExtraPlace) return [need];
      return need.held === 0 && !grants.has(need.key) ? [{ ...need, urgent: false, since: now }] : [];
    });
    const ranked = (wishes: WaitingClaim[]): RankedNeed[] =>
      inFairOrder(
        wishes.map((need) => ({ ...need, namespaceHeld: own.length })),
        now,
      );
    this.evictions.makeRoom(ranked(needs), own, now);
    this.evictions.wrapUp(ranked(withheld), own, now);
    const isMoving =
      room > 0 ||
      own.some(({ state }) => state === 'loading') ||
      this.evictions.leaving(own, now).some(({ quiet }) => quiet);
    return {
      grants,
      stalledSince: (isMoving ? undefined : this.room.contended.get(namespace)?.stalledSince) ?? now,
    };
  }

  /** A change whose pool cannot start instances goes last, or it would keep the extra place from the others. */
  private nextChange(changes: WaitingClaim[]): WaitingClaim | undefined {
    const troubled = this.pools.all().filter(({ info }) => info.problem !== undefined);
    const stuck = new Set(troubled.flatMap(({ waiting }) => [...waiting]));
    return changes.sort((a, b) => Number(stuck.has(a)) - Number(stuck.has(b)) || byPriority(a, b))[0];
  }

  private shed(namespace: string, now: number): void {
    if (this.room.roomOf(namespace) >= 0) return;
    const own = [...this.versions.instancesIn(namespace)];
    // A spare instance could otherwise be taken back, or keep a stream open for ever.
    const spare = own.filter((instance) => this.drainer.isSpare(instance)).map((instance) => ({ instance }));
    const excess = this.room.excessOf(namespace);
    if (excess + spare.length <= 0) return;
    this.evictions.evict([...spare, ...chooseToShed(excess, this.evictions.candidates(own, now))]);
  }
}
