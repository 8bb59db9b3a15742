import { Tally } from '../../platform/tally.js';
import { type Need, type RankedNeed, TURN_MS } from './allocation.js';

/** A new instance gets time to take the call that it was started for. */
const YOUNG_MS = 250;
/** An instance counts as idle only after more than the time between two reports of a router. */
const IDLE_MS = 1500;
/** An instance that was used more lately than this does not make way for a mere second instance, or a spare one. */
const LONG_IDLE_MS = 5000;

export interface Candidate {
  /** The instances of one version share an owner. */
  owner: unknown;
  namespace: string;
  /** An instance has no idle time while its version has calls. */
  idleMs: number | undefined;
  ageMs: number;
  /** Its version has no more than `minInstances`. */
  kept: boolean;
  outdated: boolean;
}

export interface Draining {
  /** The instance has no call in flight. */
  quiet: boolean;
  since: number;
}

/** The longest idle comes first, and of the busy ones, the oldest. */
const byIdleness = (a: Candidate, b: Candidate): number => (b.idleMs ?? -1) - (a.idleMs ?? -1) || b.ageMs - a.ageMs;
const isQuiet = ({ idleMs }: Candidate): boolean => idleMs !== undefined;

/** Keeps the candidates that are left, and counts what their versions and namespaces have. */
class Holdings<T extends Candidate> {
  left: T[];
  private readonly versions: Tally<unknown>;
  private readonly namespaces: Tally;

  constructor(candidates: readonly T[]) {
    this.left = candidates.filter(({ ageMs }) => ageMs >= YOUNG_MS).sort(byIdleness);
    this.versions = Tally.of(candidates.map(({ owner }) => owner));
    this.namespaces = Tally.of(candidates.map(({ namespace }) => namespace));
  }

  ofVersion({ owner }: T): number {
    return this.versions.get(owner);
  }

  ofNamespace({ namespace }: T): number {
    return this.namespaces.get(namespace);
  }

  take(victim: T): T {
    this.versions.add(victim.owner, -1);
    this.namespaces.add(victim.namespace, -1);
    this.left = this.left.filter((one) => one !== victim);
    return victim;
  }

  /** Returns the instances of other namespaces that could lose one and still have as many. The first should go first. */
  ofLargerNamespaces({ pressing, namespace, share }: RankedNeed): T[] {
    return this.left
      .filter((one) => pressing && one.namespace !== namespace && this.ofNamespace(one) >= share + 2)
      .sort(
        (a, b) =>
          this.ofNamespace(b) - this.ofNamespace(a) ||
          Number(a.kept) - Number(b.kept) ||
          this.ofVersion(b) - this.ofVersion(a),
      );
  }
}

/**
 * Chooses the instances to end so that unmet needs get room. `leaving` counts those that are draining already. Another
 * namespace that has no more than the need's own loses only instances that have long been idle.
 */
export function chooseEvictions<T extends Candidate>(
  unmet: readonly RankedNeed[],
  candidates: readonly T[],
  leaving: { quiet: number; busy: number },
  now: number,
): T[] {
  const held = new Holdings(candidates);
  const chosen: T[] = [];
  let promised = leaving.busy;
  for (const need of unmet.slice(leaving.quiet)) {
    const starving = need.urgent && need.held === 0;
    const isRival = (one: T): boolean => one.namespace === need.namespace || held.ofNamespace(one) > need.share;
    const rivals = held.left.filter(isRival);
    const larger = held.ofLargerNamespaces(need);
    let victim = held.left.find(
      (one) => !one.kept && (one.idleMs ?? -1) >= (starving && isRival(one) ? IDLE_MS : LONG_IDLE_MS),
    );
    victim ??= larger.find(isQuiet);
    if (!victim && promised-- > 0) continue;
    victim ??= larger[0];
    if (need.urgent) {
      victim ??= rivals
        .filter((one) => !one.kept && held.ofVersion(one) >= need.held + 2)
        .sort((a, b) => held.ofVersion(b) - held.ofVersion(a))[0];
    }
    if (starving) victim ??= rivals.find((one) => isQuiet(one) && !one.kept) ?? rivals.find(isQuiet);
    if (now - need.since >= TURN_MS)
      victim ??= rivals.find((one) => one.outdated || (starving && one.ageMs >= TURN_MS));
    if (victim) chosen.push(held.take(victim));
  }
  return chosen;
}

/**
 * Chooses an instance to end for needs whose pods fit on no node. The cluster may be about to grow, so they wait for a
 * turn first, and take only from a namespace that has more.
 */
export function chooseForFullCluster<T extends Candidate>(
  blocked: readonly RankedNeed[],
  candidates: readonly T[],
  now: number,
): T | undefined {
  const need = blocked.find(({ since }) => now - since >= TURN_MS);
  const larger = need ? new Holdings(candidates).ofLargerNamespaces(need) : [];
  return larger.find(isQuiet) ?? larger[0];
}

/**
 * Chooses what a namespace gives up when it is over its limit: outdated instances whose version has a current one, idle
 * instances, and then those of the largest versions.
 */
export function chooseToShed<T extends Candidate>(excess: number, candidates: readonly T[]): T[] {
  const counted = new Tally<unknown>();
  const renewed = new Set(candidates.filter(({ outdated }) => !outdated).map(({ owner }) => owner));
  const isReplaced = ({ outdated, owner }: T): boolean => outdated && renewed.has(owner);
  return candidates
    .toSorted((a, b) => Number(b.kept) - Number(a.kept))
    .map((one) => ({ one, place: counted.add(one.owner, 1), isSpare: isQuiet(one) && !one.kept }))
    .sort(
      (a, b) =>
        Number(isReplaced(b.one)) - Number(isReplaced(a.one)) ||
        Number(b.isSpare) - Number(a.isSpare) ||
        b.place - a.place ||
        byIdleness(a.one, b.one),
    )
    .slice(0, Math.max(0, excess))
    .map(({ one }) => one);
}

/**
 * Chooses the draining instances that have to wrap up, so that waiting calls get an instance within `waitMs`. One with
 * no call loses only what its calls left running, and goes after a turn. One with streams has half of the wait, and
 * goes only for a function that has no instance.
 */
export function chooseToWrapUp<T extends Draining>(
  unmet: readonly Need[],
  draining: readonly T[],
  waitMs: number,
  now: number,
): T[] {
  const urgent = unmet.filter((need) => need.urgent);
  return draining
    .toSorted((a, b) => Number(b.quiet) - Number(a.quiet) || a.since - b.since)
    .filter(({ quiet }, index) => {
      const { held = 0, since = Infinity } = urgent[index] ?? {};
      return (quiet || held === 0) && now - since >= Math.min(waitMs / 2, quiet ? TURN_MS : Infinity);
    });
}
