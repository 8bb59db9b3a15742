import { Inject, Injectable } from '@nestjs/common';
import { EventEmitter } from 'node:events';
import { ControllerClient } from '../../../api/clients/controller-client.js';
import { hasCode, messageOf, PlatformError } from '../../../api/errors.js';
import type { BuildResult, PendingVersion } from '../../../api/protocol/internal.js';
import type { LogLine } from '../../../api/protocol/observations.js';
import type { VersionQuery } from '../../../api/protocol/pool.js';
import { idKey, idOf } from '../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Log } from '../../platform/logging/log.js';
import { Catalog } from '../catalog/catalog.js';
import { CONTROLLER_TIMEOUT_MS, Reachability } from '../catalog/reachability.js';
import { LogTail } from '../logs/log-tail.js';
import { nextJob } from '../policies/build-turns.js';
import { NoRoom } from '../pools/pool-problems.js';
import { within } from '../waiting.js';
import { Builder } from './builder.js';

const MAX_VERIFICATIONS = 16;
const BUILD_LOG_BYTES = 256 * 1024;
/** A job that fails through no fault of the code is tried this often. Attempts during an outage do not count. */
const MAX_ATTEMPTS = 3;
const RETRY_MS = 1000;
/** A build leaves the pending list when its output is uploaded, shortly before it ends. */
const WIND_DOWN_MS = 5000;
const STOP_MS = 5000;

interface Job {
  pending: PendingVersion;
  namespace: string;
  /** The job was listed, or last began to run, at this time. */
  since: number;
  log: LogTail;
  cancel: AbortController;
  attempts: number;
  notBefore: number;
  running?: Promise<void> | undefined;
  /** The result is kept until the controller has taken it, so that an outage does not repeat the work. */
  result?: BuildResult;
  reportedAt?: number;
  unlistedAt?: number;
}

function isDue({ result, unlistedAt, running, reportedAt, notBefore }: Job, now: number): boolean {
  const hasWork = result !== undefined || unlistedAt === undefined;
  return hasWork && !running && reportedAt === undefined && now >= notBefore;
}

/** Returns the error's message, with the place in the function's code if that is known. */
function explain({ message, functionStack }: PlatformError): string {
  if (functionStack === undefined) return message;
  return functionStack.includes(message) ? functionStack : `${message}\n${functionStack}`;
}

/** Works off the controller's list of versions that wait to be built or verified. That list is the only record. */
@Injectable()
export class BuildQueue extends EventEmitter<{ ended: [BuildResult] }> {
  private readonly jobs = new Map<string, Job>();
  /** A namespace is listed from its first turn until it has no job left. */
  private readonly lastTurn = { build: new Map<string, number>(), verify: new Map<string, number>() };
  private turns = 0;
  private active = false;
  private reading: Promise<void> = Promise.resolve();
  private nextReading: Promise<void> | undefined;

  constructor(
    private readonly controller: ControllerClient,
    private readonly catalog: Catalog,
    private readonly reachability: Reachability,
    private readonly builder: Builder,
    private readonly log: Log,
    @Inject(CONFIG) private readonly config: Config,
  ) {
    super();
  }

  start(): void {
    this.active = true;
    this.catalog.on('function', () => void this.refresh());
    void this.refresh();
  }

  /** A job that is cut short stays pending, and the next pool manager starts it again. */
  async stop(): Promise<void> {
    this.active = false;
    const running = [...this.jobs.values()].flatMap((job) => job.running ?? []);
    for (const job of this.jobs.values()) job.cancel.abort();
    await within(Promise.all(running), STOP_MS);
  }

  /** Reads the list once more, and never rejects. Callers that come during a reading share the next one. */
  refresh(): Promise<void> {
    this.nextReading ??= this.reading.then(() => {
      this.nextReading = undefined;
      return (this.reading = this.read());
    });
    return this.nextReading;
  }

  /** Returns the log of a build that waits or runs. Without a uid, the function's newest build is meant. */
  async logOf(query: VersionQuery): Promise<LogTail> {
    const matches = ({ pending, reportedAt }: Job): boolean =>
      pending.step === 'build' &&
      !reportedAt &&
      idKey(pending) === idKey(query) &&
      (query.uid ?? pending.uid) === pending.uid;
    if (![...this.jobs.values()].some(matches)) await this.refresh();
    const job = [...this.jobs.values()].findLast(matches);
    if (!job) throw new PlatformError('not_found', `No build of "${query.name}" is waiting or running.`);
    return job.log;
  }

  private async read(): Promise<void> {
    if (!this.active) return;
    const askedAt = performance.now();
    const list = await this.controller.pending(AbortSignal.timeout(CONTROLLER_TIMEOUT_MS)).catch(() => undefined);
    if (!list) return this.reachability.check();
    const listed = new Map(list.map((pending) => [`${pending.step} ${pending.uid}`, pending]));
    for (const [key, job] of this.jobs) {
      // A list that was asked for before a report may still name the reported job.
      if (job.reportedAt === undefined ? !listed.has(key) && this.abandon(job) : job.reportedAt < askedAt) {
        job.log.close();
        this.jobs.delete(key);
      }
    }
    for (const [key, pending] of listed) {
      if (this.jobs.has(key)) continue;
      const log = new LogTail(BUILD_LOG_BYTES);
      const { namespace } = pending;
      this.jobs.set(key, {
        pending,
        namespace,
        since: askedAt,
        log,
        cancel: new AbortController(),
        attempts: 0,
        notBefore: 0,
      });
    }
    this.dispatch();
  }

  /** Winds down a job that is no longer pending, and returns true once nothing is left to do for it. */
  private abandon(job: Job): boolean {
    job.unlistedAt ??= performance.now();
    const deleted = !this.catalog.listed(job.pending);
    if (deleted || performance.now() - job.unlistedAt >= WIND_DOWN_MS) job.cancel.abort();
    return !job.running && !job.result;
  }

  private dispatch(): void {
    if (!this.active) return;
    this.dispatchStep('build', this.config.maxBuilds);
    this.dispatchStep('verify', MAX_VERIFICATIONS);
  }

  private dispatchStep(step: PendingVersion['step'], slots: number): void {
    const now = performance.now();
    const jobs = [...this.jobs.values()].filter(({ pending }) => pending.step === step);
    const lastTurn = this.lastTurn[step];
    const present = new Set(jobs.map(({ namespace }) => namespace));
    for (const namespace of lastTurn.keys()) if (!present.has(namespace)) lastTurn.delete(namespace);
    for (;;) {
      const running = jobs.filter((job) => job.running !== undefined);
      const waiting = jobs.filter((job) => isDue(job, now));
      const job = nextJob(waiting, { slots, running, lastTurn }, now);
      if (!job) return;
      lastTurn.set(job.namespace, this.turns++);
      job.since = now;
      job.running = this.run(job).finally(() => {
        job.running = undefined;
        job.notBefore = performance.now() + RETRY_MS;
        this.dispatch();
      });
    }
  }

  private async run(job: Job): Promise<void> {
    const { namespace, name, uid, step } = job.pending;
    try {
      if (!job.result) {
        const error = await this.attempt(job);
        if (error !== undefined) job.log.append({ stream: 'platform', message: error, instance: '', uid });
        const log = step === 'build' ? job.log.last().map((line) => JSON.parse(line) as LogLine) : undefined;
        job.result = { ...idOf(job.pending), uid, step, error, log };
        this.emit('ended', job.result);
      }
      await this.controller.reportBuild(job.result);
      job.reportedAt = performance.now();
      job.log.close();
    } catch (error) {
      if (job.cancel.signal.aborted) return;
      this.log.warn({ namespace }, `The ${step} step of ${name} will be tried again: ${messageOf(error)}`);
    }
  }

  /** Returns the reason for which the version fails, if it does. Throws if that is not known yet. */
  private async attempt(job: Job): Promise<string | undefined> {
    const { pending, log, cancel } = job;
    try {
      if (pending.step === 'build') await this.builder.build(pending, log, cancel.signal);
      else await this.builder.verify(pending, cancel.signal);
      return undefined;
    } catch (error) {
      // A busy node can be slow to report the end of a build that has uploaded. Its log is still worth keeping.
      if (pending.step === 'build' && job.unlistedAt !== undefined && this.catalog.listed(pending)) return undefined;
      if (cancel.signal.aborted || error instanceof NoRoom) throw error;
      if (hasCode(error, 'function_load_failed', 'no_capacity', 'quota_exceeded')) return explain(error);
      await this.reachability.check();
      if (this.reachability.outage ?? ++job.attempts < MAX_ATTEMPTS) throw error;
      return `The platform could not ${pending.step} this version: ${messageOf(error)}`;
    }
  }
}
