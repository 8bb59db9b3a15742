import { Injectable } from '@nestjs/common';
import { Backend } from '../backends/backend.js';
import { Versions } from '../instances/versions.js';
import { allocate, inFairOrder, type RankedNeed, TURN_MS } from '../policies/allocation.js';
import { chooseForFullCluster } from '../policies/eviction.js';
import type { GenericPool } from '../pools/generic-pool.js';
import { Pools } from '../pools/pools.js';
import { Evictions } from './evictions.js';
import { Quotas } from './quotas.js';

/** Up to this share of the capacity is kept for generic instances, at the cost of long-idle ones. */
const RESERVE_SHARE = 1 / 8;
/** A need for a generic instance belongs to no namespace, and presses on none. */
const SPARE = { urgent: false, pressing: false, held: 0, namespace: '', namespaceHeld: Infinity, share: Infinity };

const needsIn = (pools: GenericPool[], now: number): RankedNeed[] =>
  inFairOrder(
    pools.flatMap((pool) => pool.request().needs),
    now,
  );

/** Sizes the pools within the backend's capacity, and makes room when claims find none. */
@Injectable()
export class Capacity {
  private clusterTurnAt = -Infinity;

  constructor(
    private readonly backend: Backend,
    private readonly pools: Pools,
    private readonly versions: Versions,
    private readonly quotas: Quotas,
    private readonly evictions: Evictions,
  ) {
    pools.on('balance', () => this.balance(performance.now()));
  }

  private balance(now: number): void {
    this.quotas.balance(now);
    const pools = this.pools.all().filter(({ active }) => active);
    const room = Math.max(0, this.backend.capacity - this.versions.instanceCount);
    const requests = pools.map((pool) => pool.request());
    const { sizes, unmet } = allocate(room, requests, now);
    const changes = pools.map((pool, index) => ({ pool, size: sizes[index] ?? 0, before: pool.info.desired }));
    // Shrinking first keeps the sum within the capacity at every moment.
    for (const { pool, size } of changes.sort((a, b) => a.size - a.before - (b.size - b.before))) pool.resize(size);

    const minimum = pools.reduce((total, { environment }) => total + (environment?.pool.min ?? 0), 0);
    const reserve = Math.min(minimum, Math.floor(this.backend.capacity * RESERVE_SHARE));
    const needs = [...unmet, ...Array.from({ length: Math.max(0, reserve - room) }, () => ({ ...SPARE, since: now }))];
    // A full cluster has no room below the cap either.
    const cramped = pools.filter(({ lacksRoom }) => lacksRoom);
    const blocked = needsIn(cramped, now);
    if (blocked.length > 0) for (const pool of pools) if (!pool.lacksRoom) pool.forgetBursts();
    if (needs.length + blocked.length === 0) return;
    const instances = this.versions.instances();
    if (needs.length > 0) this.evictions.makeRoom(needs, instances, now);
    else this.shareFullCluster(cramped, now);
    this.evictions.wrapUp(inFairOrder([...unmet, ...blocked], now), instances, now);
  }

  /** Ends at most one instance in a turn, since nothing tells whether the waiting pod fits in the room of that one. */
  private shareFullCluster(pools: GenericPool[], now: number): void {
    if (now - this.clusterTurnAt < TURN_MS) return;
    const full = pools.filter(({ clusterIsFull }) => clusterIsFull);
    const candidates = this.evictions.candidates(this.versions.instances(), now);
    const victim = chooseForFullCluster(needsIn(full, now), candidates, now);
    if (!victim) return;
    this.clusterTurnAt = now;
    this.evictions.evict([victim]);
  }
}
