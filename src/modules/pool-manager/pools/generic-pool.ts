import { messageOf, PlatformError } from '../../../api/errors.js';
import type { FetcherOrder, Specialization } from '../../../api/protocol/fetcher.js';
import type { PoolInfo } from '../../../api/protocol/observations.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { SPECIALIZE_PATH } from '../../../api/protocol/runtime.js';
import { signTicket } from '../../../api/protocol/ticket.js';
import { idKey, installationId, isOpenTo, type ResourceId } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import { instanceCredential } from '../../platform/auth/instance-keys.js';
import { ticketKey } from '../../platform/auth/role-keys.js';
import type { Config } from '../../platform/config/config.js';
import type { Backend, BackendInstance, PoolTarget } from '../backends/backend.js';
import type { Admission, Claim, WaitingClaim } from './claim.js';
import { isClusterFull, isLackOfRoom, mayPass, NoRoom, notServed, SETTING_UP } from './pool-problems.js';
import { inFairOrder, type Need, type PoolRequest, TURN_MS } from '../policies/allocation.js';
import { needsOf } from '../policies/namespace-limits.js';
import { PoolSizer } from './pool-sizer.js';

/** A ticket lasts this much longer than needed, since the clocks of two machines may differ. */
export const TICKET_MARGIN_MS = 60_000;

/** An instance has a `credential` here only if it demands one. */
export type Loaded = Specialization & { credential: string | undefined };

type LoadExtras = Pick<FetcherOrder, 'callVariables'> & { trial?: string };

export class LoadTimeout extends PlatformError {
  constructor(seconds: number, image: string | undefined) {
    const tried = image === undefined ? '' : ` The image ${image} must answer POST ${SPECIALIZE_PATH} in that time.`;
    super('function_load_failed', `The code did not finish loading within ${seconds} s (--load-timeout).${tried}`);
  }
}

/** Keeps generic instances of one environment ready, and hands them to the versions that claim them. */
export class GenericPool {
  readonly createdAt = performance.now();
  #environment: View<'environment'> | undefined;
  #template: string | undefined;
  /** The backend reports a problem while the pool's instances do not start. */
  private problem: string | undefined;
  private usedAt: number | undefined;
  private readonly generic = new Map<string, BackendInstance>();
  private readonly claims = new Map<string, WaitingClaim>();
  private sizer: PoolSizer;
  /** The pool cannot grow beyond its minimum, so claims that no call waits for must dip into that. */
  private cramped = false;
  private turnAt = -Infinity;
  /** The backend was last told this. */
  private target: PoolTarget | undefined;
  private refusal: string | undefined;
  private workingTemplate: string | undefined;

  constructor(
    readonly id: ResourceId,
    private readonly backend: Backend,
    private readonly config: Config,
    private readonly admission: Admission,
  ) {
    this.sizer = new PoolSizer(config);
  }

  get environment(): View<'environment'> | undefined {
    return this.#environment;
  }

  /** Returns what instances should be made from, unless the environment is unknown or cannot be run. */
  get template(): string | undefined {
    return this.#template;
  }

  /** A pool is active from its first use until it is reaped. */
  get active(): boolean {
    return this.usedAt !== undefined;
  }

  get info(): PoolInfo {
    return { ready: this.ready().length, desired: this.target?.size ?? 0, problem: this.refusal ?? this.problem };
  }

  /** Returns an error if no instance can come until the environment is changed. */
  get unusable(): PlatformError | undefined {
    if (this.template !== undefined) return undefined;
    const detail = this.refusal ?? `The environment "${this.id.name}" no longer exists.`;
    return new PlatformError('function_load_failed', detail);
  }

  /** Tells whether the problem has been there from the start, as with a missing image, and so is unlikely to pass. */
  get broken(): boolean {
    return this.problem !== undefined && !mayPass(this.problem) && this.workingTemplate !== this.template;
  }

  get lacksRoom(): boolean {
    return this.problem !== undefined && isLackOfRoom(this.problem);
  }

  get clusterIsFull(): boolean {
    return this.problem !== undefined && isClusterFull(this.problem);
  }

  get waiting(): Iterable<Readonly<WaitingClaim>> {
    return this.claims.values();
  }

  /** Returns an error if the environment does not serve the namespace. */
  closedTo(namespace: string): PlatformError | undefined {
    return this.environment && !isOpenTo(this.environment, namespace) ? notServed(this.id.name, namespace) : undefined;
  }

  runs(settings: View<'function'> | undefined): boolean {
    return settings !== undefined && idKey(installationId(settings.environment.name)) === idKey(this.id);
  }

  /** Returns the reason for which a claim has waited in vain. */
  waitFailed(): PlatformError {
    const { problem, id, config } = this;
    if (problem === undefined) return new NoRoom(`No instance became ready within ${config.instanceWait} s.`);
    if (problem.startsWith(SETTING_UP)) return new NoRoom(problem);
    const detail = `The environment "${id.name}" cannot start instances: ${problem}`;
    return this.lacksRoom ? new NoRoom(detail) : new PlatformError('no_capacity', detail);
  }

  configure(environment: View<'environment'> | undefined): void {
    const before = this.template;
    this.#environment = environment;
    this.#template = this.refusal = undefined;
    try {
      if (environment) this.#template = this.backend.template(environment);
    } catch (error) {
      this.refusal = messageOf(error);
    }
    if (this.template === before) return;
    this.problem = undefined;
    if (this.template === undefined) this.reap();
    else if (environment && this.target)
      this.backend.setPool(environment, { ...this.target, size: Math.min(this.target.size, this.request().size) });
  }

  /** Returns true if the problem differs from the last one. */
  setProblem(problem: string | undefined): boolean {
    const changed = problem !== this.problem;
    this.problem = problem;
    return changed;
  }

  /** Notes a use, which also brings a reaped pool back. */
  touch(): void {
    this.usedAt = performance.now();
  }

  add(instance: BackendInstance): void {
    this.generic.set(instance.id, instance);
    if (instance.template === this.template) this.workingTemplate = this.template;
    this.serveClaims();
  }

  remove(id: string): boolean {
    return this.generic.delete(id);
  }

  /** Replaces the version's claim, and serves a call's before returning if an instance is ready. */
  claim(key: string, claim: Claim): void {
    this.touch();
    const earlier = this.claims.get(key);
    const waiting = { ...claim, key, since: earlier?.urgent === claim.urgent ? earlier.since : performance.now() };
    this.claims.set(key, waiting);
    if (this.admission.admitted(waiting) === 0) return;
    // Each claim is made anew on every tick, so those that can wait are left to the next balance, which serves them all.
    if (claim.urgent || claim.forLoad || this.claims.size === 1) this.serveClaims();
    if (this.admission.admitted(waiting) > 0) this.backend.hurry?.(this.id);
  }

  withdraw(key: string): void {
    this.claims.delete(key);
  }

  serveClaims(): void {
    while (this.claims.size > 0) {
      const ready = this.ready();
      const [instance] = ready;
      const claim = instance && this.nextClaim(ready.length);
      if (!claim) return;
      this.generic.delete(instance.id);
      this.sizer.took(claim, performance.now());
      claim.held++;
      if (--claim.count === 0) this.claims.delete(claim.key);
      claim.take(instance);
    }
  }

  /** Loads a version into a claimed instance, with a ticket that is good for nothing else. */
  async specialize(
    id: string,
    version: VersionRef,
    secretsHash: string,
    { trial, callVariables }: LoadExtras = {},
  ): Promise<Loaded> {
    const { loadTimeout } = this.config;
    const expires = Date.now() + TICKET_MARGIN_MS;
    const loadMs = loadTimeout * 1000;
    const key = ticketKey(this.config);
    const ticket = signTicket({ ...version, trial, purpose: 'run', instance: id, loadMs, expires }, key);
    const credential = instanceCredential(this.config, id);
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), loadMs);
    try {
      const order = { ...version, secretsHash, ticket, credential, callVariables, signal: deadline.signal };
      const result = await this.backend.specialize(id, order);
      return { ...result, credential: result.takesCredential ? credential : undefined };
    } catch (error) {
      throw deadline.signal.aborted ? new LoadTimeout(loadTimeout, this.environment?.runContainerImageUrl) : error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Returns the size that the pool would have if room were no concern. */
  request(): PoolRequest {
    if (!this.environment || this.template === undefined || !this.active) return { size: 0, needs: [] };
    const needs = this.needs();
    const size = this.sizer.size(this.environment.pool, needs);
    return { size, needs: inFairOrder(needs, performance.now()).slice(0, size) };
  }

  resize(size: number): void {
    const { environment } = this;
    if (!environment || this.template === undefined || !this.active) return;
    const needs = this.needs();
    this.cramped = size <= environment.pool.min && needs.some(({ urgent }) => !urgent);
    const waiting = this.sizer.awaited(environment.pool, needs, performance.now());
    const awaited = waiting === undefined ? undefined : Math.min(waiting, size);
    if (size === this.target?.size && awaited === this.target.awaited) return;
    this.backend.setPool(environment, (this.target = { size, awaited }));
  }

  /** Samples the demand, and reaps the pool once it has been idle. */
  tick(now: number): void {
    if (this.usedAt === undefined || !this.environment) return;
    if (this.claims.size === 0 && now - this.usedAt >= this.environment.pool.idleSeconds * 1000) this.reap();
    else this.sizer.sample(this.needs(), this.ready().length, now);
  }

  reap(): void {
    if (this.active) this.backend.deletePool(this.id);
    this.usedAt = this.target = this.problem = undefined;
    this.sizer = new PoolSizer(this.config);
    this.generic.clear();
  }

  /** Gives back the room that is kept for the next burst. */
  forgetBursts(): void {
    this.sizer.forgetBursts();
  }

  /** Returns the needs that their namespaces have room for, and at most so many of each claim. */
  private needs(most = Infinity): (Need & WaitingClaim)[] {
    const held = new Map<string, number>();
    return [...this.claims.values()].flatMap((claim) => {
      const namespaceHeld = held.get(claim.namespace) ?? this.admission.heldBy(claim.namespace);
      held.set(claim.namespace, namespaceHeld);
      return needsOf({ ...claim, namespaceHeld }, Math.min(most, this.admission.admitted(claim)));
    });
  }

  private ready(): BackendInstance[] {
    return [...this.generic.values()].filter(({ template }) => template === this.template);
  }

  /**
   * Waiting calls go first. A claim for `minInstances` or a roll leaves the pool's minimum to cold calls, but has a turn
   * every few seconds, unless a namespace that has less is waiting too.
   */
  private nextClaim(ready: number): WaitingClaim | undefined {
    const now = performance.now();
    const needs = inFairOrder(this.needs(1), now);
    const fewest = needs.reduce((least, { namespaceHeld }) => Math.min(least, namespaceHeld), Infinity);
    const [passedOver] = needs
      .filter(({ urgent, since }) => !urgent && now - Math.max(since, this.turnAt) >= TURN_MS)
      .filter(({ namespaceHeld }) => namespaceHeld === fewest)
      .sort((a, b) => a.since - b.since);
    const turn = passedOver && this.claims.get(passedOver.key);
    if (turn) {
      this.turnAt = turn.since = now;
      return turn;
    }
    const first = needs.find(({ urgent }) => urgent) ?? needs.find(({ forLoad }) => forLoad) ?? needs[0];
    const reserve = this.cramped ? (this.target?.size ?? 0) - 1 : (this.environment?.pool.min ?? 0);
    return first && (first.urgent || first.forLoad || ready > reserve) ? this.claims.get(first.key) : undefined;
  }
}
