import { Inject, Injectable } from '@nestjs/common';
import type { PlatformError } from '../../../api/errors.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Catalog, type FunctionSettings } from '../catalog/catalog.js';
import { Reachability } from '../catalog/reachability.js';
import type { FunctionVersion } from '../instances/function-version.js';
import { Launcher } from '../instances/launcher.js';
import { NamespaceRoom } from '../instances/namespace-room.js';
import { Versions } from '../instances/versions.js';
import type { Claim } from '../pools/claim.js';
import type { GenericPool } from '../pools/generic-pool.js';
import { NoRoom } from '../pools/pool-problems.js';

/** A load that takes longer may be waiting for a frozen controller. */
const SLOW_LOAD_MS = 1000;
/** A lookup waits only this long for a pool that has never worked. */
const BROKEN_POOL_WAIT_MS = 2000;
/** A call waits this long for room within its namespace's quota, by when routers have said which instances are idle. */
const QUOTA_WAIT_MS = 3000;
/** A lookup gives up just before the router does, so that its reason is the one that callers get. */
const WAIT_SHARE = 0.95;

interface Shortfall extends Pick<Claim, 'count' | 'urgent' | 'forLoad' | 'held'> {
  pool: GenericPool;
  settings: FunctionSettings;
  /** The version had no instance that was loading or serving. */
  empty: boolean;
}

/** Claims the instances that a version lacks, and fails its lookups when none can come. */
@Injectable()
export class Claims {
  private stopping: PlatformError | undefined;
  /** Each version's log has been told of this reason to wait. */
  private readonly explained = new WeakMap<FunctionVersion, string | undefined>();

  constructor(
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly versions: Versions,
    private readonly launcher: Launcher,
    private readonly room: NamespaceRoom,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  stop(error: PlatformError): void {
    this.stopping = error;
  }

  update(version: FunctionVersion, { pool, settings, empty, ...claim }: Shortfall, now: number): void {
    const { namespace } = version.ref;
    const refusal = pool.closedTo(namespace) ?? this.room.refusal(namespace);
    const obstacle =
      this.stopping ?? refusal ?? this.reachability.outage ?? pool.unusable ?? version.failures.refusal(now);
    if (refusal && claim.count > 0) this.explain(version, refusal.message);
    if (claim.count > 0 && !obstacle && (claim.urgent || version.failures.mayRestart(now))) {
      pool.claim(version.ref.uid, {
        ...claim,
        namespace,
        forChange: version.isRolling || this.room.isOnProbation(version),
        take: (free) => void this.launcher.launch(version, pool, free, this.catalog.secretsHash(settings)),
      });
      this.explainWait(version, pool, now);
    } else pool.withdraw(version.ref.uid);

    if (version.inState('loading').some(({ since }) => now - since >= SLOW_LOAD_MS)) this.reachability.checkSoon();
    if (obstacle && (empty || this.reachability.outage)) version.failLookups(obstacle);
    else if (!empty || !this.refuseOverQuota(version, pool, now)) this.expireLookups(version, pool, empty, now);
  }

  private explainWait(version: FunctionVersion, pool: GenericPool, now: number): void {
    const { namespace, uid } = version.ref;
    if (now - (this.room.stalledByQuota(namespace, uid) ?? now) >= QUOTA_WAIT_MS)
      this.explain(version, this.room.quotaError(namespace).message);
    else this.explain(version, pool.info.problem === undefined ? undefined : pool.waitFailed().message);
  }

  private explain(version: FunctionVersion, reason: string | undefined): void {
    if (reason === this.explained.get(version)) return;
    this.explained.set(version, reason);
    if (reason !== undefined) this.versions.note(version, reason);
  }

  /** A deploy waits for its turn instead, and so do the calls of a function whose own instance is making way. */
  private refuseOverQuota(version: FunctionVersion, pool: GenericPool, now: number): boolean {
    const { namespace, uid } = version.ref;
    const [first] = version.lookups;
    if (!first || version.settings?.status === 'pending') return false;
    if (this.versions.of(version.ref).some(({ instances }) => instances.size > 0)) return false;
    if (now - Math.max(this.room.stalledByQuota(namespace, uid) ?? now, first.since) < QUOTA_WAIT_MS) return false;
    version.failLookups(this.room.quotaError(namespace));
    pool.withdraw(uid);
    return true;
  }

  private expireLookups(version: FunctionVersion, pool: GenericPool, empty: boolean, now: number): void {
    const [first] = version.lookups;
    const waitMs = empty && pool.broken ? BROKEN_POOL_WAIT_MS : this.config.instanceWait * 1000 * WAIT_SHARE;
    if (!first || now - first.since < waitMs) return;
    let error = this.room.waitFailed(version.ref.namespace, version.ref.uid) ?? pool.waitFailed();
    // A verification is tried again after `NoRoom`, so that its deploy stays pending until there is room.
    if (error.code === 'quota_exceeded' && version.settings?.status === 'pending') error = new NoRoom(error.message);
    if (this.explained.get(version) === undefined) this.versions.note(version, error.message);
    version.failLookups(error, now - waitMs);
  }
}
