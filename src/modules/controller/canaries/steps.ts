import type { CanaryStatus } from '../../../api/resources/canary.js';
import type { View } from '../../../api/resources/kinds.js';

/** Each write is a watch event for every router, so counts alone are written this seldom. */
const COUNTS_EVERY_MS = 5000;

type Settings = Pick<View<'canary'>, 'stepPercent' | 'intervalSeconds' | 'minCalls' | 'maxErrorPercent'>;

/** All calls of one version in one run of the pool manager. */
export interface Totals {
  epoch: string;
  calls: number;
  errors: number;
}

/** Stored beside the status of a running canary, so that any controller can take the next step. */
export interface Progress {
  stepStartedAt: number;
  countedAt: number;
  /** The totals that the status has taken in. */
  counted: Totals;
  /** The verdict is stored before it is acted on, so that two controllers cannot reach different ones. */
  passed?: true;
}

export interface Standing {
  status: CanaryStatus;
  progress?: Progress | undefined;
}

/** What has become of the version on trial. */
export type Trial =
  | { version: 'pending' | 'live' | 'overtaken' }
  | { version: 'failed'; error: string }
  /** There are no totals while the pool manager does not answer. */
  | { version: 'ready'; totals: Totals | undefined };

export const WAITING: CanaryStatus = { state: 'waiting', weight: 0, calls: 0, errors: 0 };

export const isActive = ({ state }: CanaryStatus): boolean => state === 'waiting' || state === 'running';

/** The canary's new standing, or that its version is to be made live, or nothing. */
export function nextStep(
  settings: Settings,
  standing: Standing,
  trial: Trial,
  now: number,
): Standing | 'promote' | undefined {
  const { status, progress } = standing;
  if (!isActive(status)) return undefined;
  switch (trial.version) {
    case 'live':
      return promoted(status, progress?.passed ? 'It passed every step.' : 'The version was already live.');
    case 'overtaken':
      return rollBack(status, 'A later version became live.');
    case 'failed':
      return rollBack(status, `The version failed: ${trial.error}`);
    case 'pending':
      return undefined;
    case 'ready':
      if (progress?.passed) return 'promote';
      if (!trial.totals) return undefined;
      if (!progress) return startStep(settings.stepPercent, trial.totals, now);
      return judge(settings, status, progress, trial.totals, now);
  }
}

function judge(
  settings: Settings,
  before: CanaryStatus,
  progress: Progress,
  totals: Totals,
  now: number,
): Standing | undefined {
  const { counted } = progress;
  const known = totals.epoch === counted.epoch && totals.calls >= counted.calls ? counted : { calls: 0, errors: 0 };
  const calls = before.calls + totals.calls - known.calls;
  const errors = before.errors + totals.errors - known.errors;
  const status = { ...before, calls, errors };
  const recounted = { status, progress: { ...progress, counted: totals, countedAt: now } };

  if (calls >= settings.minCalls) {
    if (errors * 100 > calls * settings.maxErrorPercent) {
      const limit = `${settings.maxErrorPercent}% may`;
      return rollBack(
        status,
        `${errors} of ${calls} calls failed at a share of ${status.weight}%, and at most ${limit}.`,
      );
    }
    if (now - progress.stepStartedAt >= settings.intervalSeconds * 1000) {
      const weight = status.weight + settings.stepPercent;
      if (weight < 100) return startStep(weight, totals, now);
      return { status, progress: { ...recounted.progress, passed: true } };
    }
  }
  return calls > before.calls && now - progress.countedAt >= COUNTS_EVERY_MS ? recounted : undefined;
}

const startStep = (weight: number, counted: Totals, now: number): Standing => ({
  status: { state: 'running', weight, calls: 0, errors: 0 },
  progress: { stepStartedAt: now, countedAt: now, counted },
});

const promoted = (status: CanaryStatus, reason: string): Standing => ({
  status: { ...status, state: 'promoted', weight: 100, reason },
});

const rollBack = (status: CanaryStatus, reason: string): Standing => ({
  status: { ...status, state: 'rolled_back', weight: 0, reason },
});
