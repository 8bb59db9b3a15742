import type { V1Pod } from '@kubernetes/client-node';
import { HttpClient } from '../../../../api/clients/http-client.js';
import { messageOf } from '../../../../api/errors.js';
import { FETCHER_PORT, RUNTIME_PORT } from '../../../../api/protocol/runtime.js';
import { localUrl } from '../../../platform/http/addresses.js';
import { STILL_STARTING } from '../../pools/pool-problems.js';
import { askFetcher, type Holding, labelledAssignment } from './assignment.js';
import { CONTAINER, labelOf } from './manifests/labels.js';
import { isOnLostNode, isReady, startProblem } from './pod-status.js';
import type { SilentNodes } from './silent-nodes.js';

/** A pod that has an address may take this long to answer before that is a problem. */
const PATIENCE_MS = 10_000;
/** A kubelet that makes no progress with any pod may leave one untouched for the first time, or unstarted for the second. */
const IGNORED_MS = 10_000;
const LATE_MS = 30_000;
const RETRY_MS = { patient: 200, overdue: 1000 };

interface StartEvents {
  found(holding: Holding): void;
  changed(): void;
}

/** Finds out when a pod can serve and what it holds, or else why it cannot. */
export class PodStart {
  private longScheduled = false;
  private lateTimer: NodeJS.Timeout | undefined;
  private obstacle: string | undefined;
  private address: string | undefined;
  private askingSince = 0;
  private firstAnswer: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private ended = false;

  constructor(
    private pod: V1Pod,
    private readonly credential: string,
    private readonly nodes: SilentNodes,
    private readonly events: StartEvents,
  ) {}

  get problem(): string | undefined {
    return startProblem(this.pod) ?? this.obstacle;
  }

  /** The pod has had a node for long, and for no known reason has no address, as if that node was lost meanwhile. */
  get late(): boolean {
    return this.longScheduled && this.address === undefined && this.problem === undefined;
  }

  /** Tells whether other pods are likely to serve sooner. One that runs, and is only slow to listen, is ahead of them. */
  get hindered(): boolean {
    return this.late || startProblem(this.pod) !== undefined;
  }

  /** Resolves once a pod that is ready has been looked into, or has failed to answer. */
  async inspected(): Promise<void> {
    if (isReady(this.pod)) await this.firstAnswer;
  }

  /** Takes the pod's latest state, and its address once that is known. */
  update(pod: V1Pod, address: string | undefined): void {
    this.pod = pod;
    if (this.ended) return;
    this.address = address;
    if (this.firstAnswer) return;
    const ignored = pod.spec?.nodeName !== undefined && !pod.status?.startTime && address === undefined;
    if (ignored) this.timer ??= this.onSilence(IGNORED_MS, () => this.nodes.add(pod.spec?.nodeName, 'kubelet'));
    else clearTimeout(this.timer);
    if (pod.spec?.nodeName !== undefined) this.lateTimer ??= this.onSilence(LATE_MS, () => this.markLate());
    if (address === undefined) return;
    this.askingSince = performance.now();
    this.firstAnswer = this.inspect();
  }

  end(): void {
    this.ended = true;
    clearTimeout(this.lateTimer);
    clearTimeout(this.timer);
  }

  private onSilence(ms: number, act: () => void): NodeJS.Timeout {
    const since = performance.now();
    const check = (): void => {
      if (performance.now() - since >= ms && !this.nodes.heardWithin(this.pod.spec?.nodeName, ms)) act();
    };
    return setInterval(check, 1000).unref();
  }

  private markLate(): void {
    clearInterval(this.lateTimer);
    this.longScheduled = true;
    this.events.changed();
  }

  private async inspect(): Promise<void> {
    const fetcher = new HttpClient('fetcher', localUrl(this.address ?? '', FETCHER_PORT));
    const answer =
      labelledAssignment(this.pod) ?? (await askFetcher(this.pod, fetcher, this.credential).catch(asError));
    // Inspecting is never over within the call that began it.
    await Promise.resolve();
    if (this.ended) return;
    const overdue = performance.now() - this.askingSince > PATIENCE_MS;
    if (answer !== 'starting' && !(answer instanceof Error)) this.events.found(answer);
    else if (overdue && (labelOf(this.pod, 'pool') === undefined || isOnLostNode(this.pod)))
      this.events.found('unusable');
    else {
      const before = this.obstacle;
      this.obstacle = overdue ? this.describe(answer) : undefined;
      if (this.obstacle !== before) this.events.changed();
      this.timer = setTimeout(() => void this.inspect(), overdue ? RETRY_MS.overdue : RETRY_MS.patient).unref();
    }
  }

  private describe(answer: 'starting' | Error): string | undefined {
    // A container that is not running has a better explanation, or is waiting for its image.
    if (!isReady(this.pod)) return undefined;
    if (answer !== 'starting') return `${STILL_STARTING}: the pool manager cannot reach it. ${answer.message}`;
    const image = this.pod.spec?.containers.find(({ name }) => name === CONTAINER.runtime)?.image ?? '';
    return (
      `${STILL_STARTING}: the image ${image} runs, but accepts no connection on port ${RUNTIME_PORT} of the pod's ` +
      `address, which has been tried for over ${PATIENCE_MS / 1000} s. A runtime must serve HTTP there, and take ` +
      'POST /v2/specialize.'
    );
  }
}

const asError = (cause: unknown): Error => new Error(messageOf(cause));
