import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { messageOf, PlatformError } from '../../../../api/errors.js';
import type { Specialization } from '../../../../api/protocol/fetcher.js';
import { RUNTIME_ENV } from '../../../../api/protocol/runtime.js';
import type { ResourceId } from '../../../../api/resources/identity.js';
import { type RuntimeName, RUNTIMES } from '../../../../api/runtimes/index.js';
import type { Peer } from '../../../../runtime/fetcher/peer.js';
import { RuntimeClient } from '../../../../runtime/fetcher/runtime-client.js';
import { specialize } from '../../../../runtime/fetcher/specialize.js';
import type { BackendInstance, Output, SpecializeOrder } from '../backend.js';
import { OutputTail } from '../output-tail.js';
import type { BuildCaches } from './cache/build-caches.js';
import type { FileWorkers } from './cache/cached-code.js';
import type { LocalCache } from './cache/local-cache.js';
import { heapFlags, MIB } from './memory-limit.js';
import { type Command, commandFor, describeExit, type Interpreters, missingInterpreter } from './programs.js';
import type { PythonSetUps } from './python-set-up.js';
import type { Exit } from './supervisor/messages.js';
import type { Child, Supervisor } from './supervisor/supervisor.js';
import { inheritedVariables } from './variables.js';
import type { Confine } from './write-protection.js';

const START_TIMEOUT_MS = 60_000;

export interface InstanceSpec {
  environment: ResourceId;
  template: string;
  runtime: RuntimeName;
  env: Record<string, string>;
  memoryBytes?: number | undefined;
}

/** The instances and builds of one backend share these. */
export interface Host {
  supervisor: Supervisor;
  controller: Peer;
  folder: string;
  temp: string;
  interpreters: Interpreters;
  pythons: PythonSetUps;
  cache: LocalCache;
  buildCaches: BuildCaches;
  workers: FileWorkers;
  confine: Confine | undefined;
}

export interface InstanceEvents {
  ready(instance: BackendInstance): void;
  output(line: Output): void;
}

/** Follows one runtime process, from its start to its exit. */
export class LocalInstance {
  readonly id: string;
  /** `retired` is a generic instance that is being killed. */
  state: 'starting' | 'generic' | 'claimed' | 'retired' = 'starting';
  /** The promise resolves with the reason, in words for the function's owner. */
  readonly gone: Promise<string>;
  /** The promise resolves once the loaded version has a load pack, or has failed to get one. */
  prepared: Promise<void> = Promise.resolve();

  private readonly folder: string;
  private readonly temp: string;
  private readonly command: Command;
  private readonly child: Child;
  private readonly startTimer: NodeJS.Timeout;
  private readonly outputTail = new OutputTail();
  private runtime: RuntimeClient | undefined;
  /** This work may still be writing in the instance's folder. */
  private readonly work: Promise<unknown>[] = [];
  private readonly ended = new AbortController();
  /** A reason is known in advance only if the instance was ended from here. */
  private stopReason: string | undefined;

  constructor(
    private readonly host: Host,
    readonly spec: InstanceSpec,
    private readonly events: InstanceEvents,
    lowPriority: boolean,
  ) {
    const { runtime, memoryBytes } = spec;
    const serial = randomBytes(5).toString('hex');
    this.id = `${spec.environment.name}-${serial}`;
    this.temp = path.join(host.temp, serial);
    this.folder = path.join(host.folder, this.id);
    this.command = commandFor(runtime, 'runtime', host.interpreters);
    if (runtime === 'python') this.command.command = host.pythons.of(spec.env).python ?? this.command.command;
    if (memoryBytes && !RUNTIMES[runtime].interpreter) this.command.args.unshift(...heapFlags(memoryBytes));
    const env = {
      ...inheritedVariables(),
      ...spec.env,
      [RUNTIME_ENV.host]: '127.0.0.1',
      [RUNTIME_ENV.port]: '0',
      [RUNTIME_ENV.stopOnEof]: '1',
      [RUNTIME_ENV.node]: process.execPath,
    };
    const command = host.confine?.(this.command) ?? this.command;
    this.child = host.supervisor.run(
      { ...command, env, cwd: this.folder, temp: this.temp, memoryBytes, lowPriority },
      { output: (line) => this.onOutput(line), listening: (port) => void this.connect(port) },
    );
    this.startTimer = setTimeout(
      () => this.kill(`did not listen within ${START_TIMEOUT_MS / 1000} s`),
      START_TIMEOUT_MS,
    );
    this.gone = this.child.exited.then((exit) => this.cleanUp(exit));
  }

  specialize({ ticket, credential, callVariables, signal }: SpecializeOrder): Promise<Specialization> {
    const { runtime, folder, id: instance } = this;
    if (this.state !== 'generic' || !runtime) throw new PlatformError('in_use', `${instance} cannot be claimed.`);
    this.state = 'claimed';
    const { controller, cache: supply } = this.host;
    const result = specialize({
      ...{ controller, supply, runtime, folder, ticket, instance, signal, ended: this.ended.signal },
      ...{ credential, callVariables },
      onBackground: (work) => this.work.push(work),
    }).then(({ specialization, prepared }) => {
      this.prepared = prepared;
      return specialization;
    });
    this.work.push(result.catch(() => undefined));
    return result;
  }

  /** Keeps a generic instance's connection open, and gives up one that no longer answers. */
  async check(): Promise<void> {
    try {
      await this.runtime?.probe();
    } catch (error) {
      if (this.state !== 'claimed') this.kill(`failed its check: ${messageOf(error)}`);
    }
  }

  async end(graceSeconds: number): Promise<void> {
    this.stopReason ??= 'was stopped';
    this.child.stop();
    const grace = setTimeout(() => {
      this.stopReason = `did not stop within ${graceSeconds} s, and was killed`;
      this.child.kill();
    }, graceSeconds * 1000);
    await this.gone;
    clearTimeout(grace);
  }

  hurry(): void {
    if (this.state === 'starting') this.child.hurry();
  }

  kill(stopReason: string): void {
    this.stopReason ??= stopReason;
    this.child.kill();
  }

  private onOutput(line: Output): void {
    if (this.state === 'claimed') this.events.output(line);
    else this.outputTail.add(line);
  }

  private async connect(port: number): Promise<void> {
    if (this.runtime) return;
    const url = `http://127.0.0.1:${port}`;
    this.runtime = new RuntimeClient(url);
    await this.check();
    if (this.state !== 'starting' || this.stopReason !== undefined) return;
    clearTimeout(this.startTimer);
    this.state = 'generic';
    const { environment, template } = this.spec;
    this.events.ready({ id: this.id, environment, template, url, pid: this.child.pid });
  }

  private async removeFolder(): Promise<void> {
    // A load that is still going may add to the list.
    for (const work of this.work) await work;
    this.runtime?.close();
    // What cannot be removed now goes with the pool manager's whole folder.
    for (const folder of [this.temp, this.folder])
      await this.host.workers.cleanUp.run('removeTree', folder).catch(() => undefined);
  }

  private cleanUp(exit: Exit): string {
    const limit = Math.round((this.spec.memoryBytes ?? 0) / MIB);
    if (exit.outOfMemory) this.stopReason = `ran out of memory and was killed at its limit of ${limit}Mi`;
    const outcome = (this.stopReason ??= describeExit(exit));
    clearTimeout(this.startTimer);
    this.ended.abort();
    void this.removeFolder();
    if (this.state !== 'starting') return `The instance ${outcome}.`;
    const { runtime } = this.spec;
    const tail = this.outputTail.text;
    const advice = missingInterpreter(runtime, this.command, exit);
    return advice ?? `The ${runtime} runtime did not start: it ${outcome}.${tail && ` It wrote: ${tail}`}`;
  }
}
