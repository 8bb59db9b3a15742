import { messageOf, PlatformError } from '../../../api/errors.js';
import type { Specialization } from '../../../api/protocol/fetcher.js';
import type { PoolInfo } from '../../../api/protocol/observations.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import { SPECIALIZE_PATH } from '../../../api/protocol/runtime.js';
import { signTicket } from '../../../api/protocol/ticket.js';
import { idKey, installationId, type ResourceId } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import { instanceCredential } from '../../platform/auth/instance-keys.js';
import { ticketKey } from '../../platform/auth/role-keys.js';
import type { Config } from '../../platform/config/config.js';
import type { Backend, BackendInstance, PoolTarget } from '../backends/backend.js';
import { isLackOfRoom, mayPass, NoRoom, SETTING_UP } from './pool-problems.js';
import { byPriority, type Need, type PoolRequest } from '../policies/allocation.js';
import { PoolSizer } from './pool-sizer.js';

/** A ticket lasts this much longer than needed, since the clocks of two machines may differ. */
export const TICKET_MARGIN_MS = 60_000;
/** A claim that no call waits for is passed over for at most this long. */
const TURN_MS = 5000;

export interface Claim extends Need {
  count: number;
  /** No call waits in a queue, but calls are refused or slowed for want of the instance. */
  forLoad?: boolean;
  take(instance: BackendInstance): void;
}

/** An instance has a `credential` here only if it demands one. */
export type Loaded = Specialization & { credential: string | undefined };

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
  private readonly claims = new Map<string, Claim>();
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

  /** Replaces the version's claim, and serves it before returning if an instance is ready. */
  claim(uid: string, claim: Omit<Claim, 'since'>): void {
    this.touch();
    const earlier = this.claims.get(uid);
    this.claims.set(uid, { ...claim, since: earlier?.urgent === claim.urgent ? earlier.since : performance.now() });
    this.serveClaims();
    if (this.claims.has(uid)) this.backend.hurry?.(this.id);
  }

  withdraw(uid: string): void {
    this.claims.delete(uid);
  }

  /** Loads a version into a claimed instance, with a ticket that is good for nothing else. */
  async specialize(id: string, version: VersionRef, secretsHash: string, trial?: string): Promise<Loaded> {
    const { loadTimeout } = this.config;
    const expires = Date.now() + TICKET_MARGIN_MS;
    const loadMs = loadTimeout * 1000;
    const key = ticketKey(this.config);
    const ticket = signTicket({ ...version, trial, purpose: 'run', instance: id, loadMs, expires }, key);
    const credential = instanceCredential(this.config, id);
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), loadMs);
    try {
      const order = { ...version, secretsHash, ticket, credential, signal: deadline.signal };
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
    return { size, needs: needs.sort(byPriority).slice(0, size) };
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

  private needs(): Need[] {
    return [...this.claims.values()].flatMap(({ count, urgent, held, since }) =>
      Array.from({ length: count }, (_, index) => ({ urgent, held: held + index, since })),
    );
  }

  private ready(): BackendInstance[] {
    return [...this.generic.values()].filter(({ template }) => template === this.template);
  }

  /**
   * Waiting calls go first. A claim for `minInstances` or a roll leaves the pool's minimum to cold calls, but has a turn
   * every few seconds in any case.
   */
  private nextClaim(ready: number): [string, Claim] | undefined {
    const now = performance.now();
    const all = [...this.claims];
    const passedOver = all.filter(([, { urgent, since }]) => !urgent && now - Math.max(since, this.turnAt) >= TURN_MS);
    if (passedOver.length > 0) {
      const oldest = passedOver.reduce((best, next) => (next[1].since < best[1].since ? next : best));
      this.turnAt = oldest[1].since = now;
      return oldest;
    }
    const first = all.reduce((best, next) => (byPriority(next[1], best[1]) < 0 ? next : best));
    const reserve = this.cramped ? (this.target?.size ?? 0) - 1 : (this.environment?.pool.min ?? 0);
    return first[1].urgent || first[1].forLoad || ready > reserve ? first : undefined;
  }

  private serveClaims(): void {
    while (this.claims.size > 0) {
      const ready = this.ready();
      const [instance] = ready;
      const next = instance && this.nextClaim(ready.length);
      if (!next) return;
      const [uid, claim] = next;
      this.generic.delete(instance.id);
      this.sizer.took(claim, performance.now());
      claim.held++;
      if (--claim.count === 0) this.claims.delete(uid);
      claim.take(instance);
    }
  }
}
