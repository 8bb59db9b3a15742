import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { root } from '../../scripts/lib/checkout.mjs';
import { FRAME_MARK, NODE_RUNTIME_FLAG, RUNTIME_ENV, SPECIALIZE_PATH } from '../../src/api/protocol/runtime.js';
import { cleanEnv } from './bundle.mjs';
import { type Request, send } from './platform.js';
import { Daemon, makeTempFolder, removeFolder } from './processes.mjs';
import { preparedPython } from './python.mjs';
import { eventually } from './wait.mjs';

export type Language = 'node' | 'python' | 'shell';
/** A single file, or a folder's files by their paths. */
export type Code = string | Buffer | Record<string, string | Buffer>;

export const runtimeMain = (language: Language) =>
  path.join(root, 'dist', 'runtime', language, language === 'python' ? 'main.py' : 'main.js');

export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
}

/** A runtime as a real process, driven as the fetcher and the router drive it. */
export class Runtime extends Daemon {
  readonly folder = makeTempFolder();
  readonly uid = 'version-1';
  /** Its log frames. */
  logs: { stream: string; message: string; requestId?: string }[] = [];
  port = 0;

  /** Where its code lies. */
  readonly filepath: string;

  constructor(language: Language, env: object = {}, { node = process.execPath, shared = 'shared' } = {}) {
    const settings = { [RUNTIME_ENV.host]: '127.0.0.1', [RUNTIME_ENV.port]: '0', [RUNTIME_ENV.stopOnEof]: '1' };
    const flags = language === 'node' ? [NODE_RUNTIME_FLAG] : [];
    super(language === 'python' ? preparedPython() : node, [...flags, runtimeMain(language)], {
      env: cleanEnv({ ...settings, ...env }),
      stdio: 'pipe',
    });
    this.filepath = path.join(this.folder, shared, 'deployarchive');
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  get logText() {
    return this.logs.map(({ message }) => message).join('\n');
  }

  async start() {
    this.spawn();
    // Once its output has been read to the end, too.
    this.exited = once(this.child, 'close').then(([code, signal]) => code ?? signal);
    createInterface(this.child.stdout).on('line', (line) => {
      const frame = line.startsWith(FRAME_MARK) ? JSON.parse(line.slice(1)) : {};
      if (frame.type === 'listening') this.port = frame.port;
      if (frame.type === 'log') this.logs.push(frame);
    });
    await eventually(() => this.port !== 0 || !this.running, { intervalMs: 10 });
    if (this.port === 0) throw new Error(`The runtime did not start:\n${this.output}`);
    return this;
  }

  /** Places the code and gives the specialize request for it. */
  order(code: Code, { entrypoint = '', ...settings }: Record<string, unknown> = {}) {
    const { filepath } = this;
    if (typeof code === 'string' || Buffer.isBuffer(code)) writeFiles(path.dirname(filepath), { deployarchive: code });
    else writeFiles(filepath, code);
    const fission = { name: 'fn', uid: this.uid, env: {}, requestsPerInstance: 100, timeoutSeconds: 60, ...settings };
    return { filepath, functionName: entrypoint, fission };
  }

  specialize(code: Code, settings?: Record<string, unknown>) {
    return send(this.url + SPECIALIZE_PATH, { json: this.order(code, settings) });
  }

  call(target = '/', options: Request = {}) {
    const headers = { 'x-fission-function-uid': this.uid, 'x-request-id': 'request-1', ...options.headers };
    return send(this.url + target, { ...options, headers });
  }

  /** A call as `invoke` makes it, whose errors carry their cause. */
  debug(target = '/') {
    return this.call(target, { headers: { 'x-fission-debug': '1' } });
  }

  async probe() {
    return (await send(this.url, { headers: { 'x-fission-probe': '1' } })).json;
  }

  waitForLog(text: string) {
    return eventually(() => this.logText.includes(text), { intervalMs: 10 });
  }

  waitForCalls(count: number) {
    return eventually(async () => (await this.probe()).inFlight === count, { intervalMs: 10 });
  }

  async load(code: Code, settings?: Record<string, unknown>) {
    const reply = await this.specialize(code, settings);
    if (reply.status >= 300) throw new Error(`The function did not load: ${reply.text}`);
    return this;
  }

  async destroy() {
    await this.stop('SIGKILL');
    removeFolder(this.folder);
  }
}

/** Starts runtimes that end with their test. */
export function useRuntimes(language: Language) {
  const started: Runtime[] = [];
  afterEach(() => Promise.all(started.splice(0).map((runtime) => runtime.destroy())));
  const start = (env?: object) => {
    const runtime = new Runtime(language, env);
    started.push(runtime);
    return runtime.start();
  };
  return {
    start,
    serve: async (code: Code, settings?: Record<string, unknown>) => (await start()).load(code, settings),
  };
}

/** One runtime for all the tests of a suite. */
export function useFunction(
  language: Language,
  code: Code | (() => Promise<Code>),
  settings?: Record<string, unknown>,
) {
  let runtime: Runtime;
  beforeAll(async () => {
    runtime = new Runtime(language);
    await (await runtime.start()).load(typeof code === 'function' ? await code() : code, settings);
  });
  afterAll(() => runtime.destroy());
  return () => runtime;
}

export const ALL_BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

/** The same text as Notepad saves it. */
export const savedOnWindows = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
