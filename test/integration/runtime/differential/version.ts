// An app as it is stored, and the ways to run it.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { RECORDING_PATH } from '../../../../src/api/protocol/runtime.js';
import { buildPack } from '../../../../src/runtime/file-work/build-pack.js';
import { copyTree } from '../../../../src/runtime/file-work/copy-tree.js';
import { unpackCode } from '../../../../src/runtime/file-work/unpack-code.js';
import { makeTarGz } from '../../../support/archives.js';
import { cleanEnv } from '../../../support/bundle.mjs';
import { send } from '../../../support/platform.js';
import { makeTempFolder, removeFolder } from '../../../support/processes.mjs';
import { Runtime } from '../../../support/runtime.js';
import { eventually } from '../../../support/wait.mjs';
import { type App, BEGUN, type Case, entryIsModule, filesOf, type Stage, VARIABLES, WITNESS } from './app.js';

/** A bound on a call that waits for files which never come. */
const HANG_MS = 30_000;
const STORED = { format: 'tar.gz', limits: { maxBytes: 2 ** 30, maxEntries: 100_000 }, entrypoint: undefined } as const;

const PLAIN_MAIN = `
import { writeSync } from 'node:fs';
import { createRequire } from 'node:module';
const entry = process.cwd() + '/index.js';
const [, , kind, ...cases] = process.argv;
const handler = kind === 'module'
  ? (await import((await import('node:url')).pathToFileURL(entry))).default
  : createRequire(entry)(entry);
for (const index of cases) writeSync(1, 'Result: ' + (await handler({ request: { query: { case: index } } })).body + '\\n');
process.exit();`;

function parseAnswer(text: string, folder: string): { witness: string; result: unknown } {
  const real = realpathSync(folder);
  return JSON.parse(text.replaceAll(pathToFileURL(real).href, 'file://ROOT').replaceAll(real, 'ROOT'));
}

export interface Start {
  stage?: Stage;
  pack?: string;
  /** The folder is empty until `deliver` is called. */
  late?: boolean;
  shared?: string;
}

/** A real runtime that holds the app. */
export class Instance {
  /** What the entry read in `WITNESS`: `stored` from a pack, and `changed` from the disk. */
  witness: string | undefined;
  readonly tree: string;

  constructor(
    private readonly version: Version,
    readonly runtime: Runtime,
  ) {
    this.tree = `${runtime.filepath}.tree`;
  }

  /** Whether the runtime has moved the delivered files into its folder. */
  get hasFiles() {
    return existsSync(path.join(this.runtime.filepath, 'index.js'));
  }

  place(target: string) {
    this.version.copyTo(`${target}.new`);
    writeFileSync(path.join(`${target}.new`, WITNESS), 'changed');
    renameSync(`${target}.new`, target);
  }

  deliver() {
    this.place(this.tree);
  }

  async run(item: Case) {
    const { runtime } = this;
    const target = `/?case=${this.version.app.cases.indexOf(item)}`;
    const reply = await runtime.call(target, { signal: AbortSignal.timeout(HANG_MS) }).catch((cause) => {
      throw new Error(`"${item.title}" got no answer:\n${runtime.output}`, { cause });
    });
    const { witness, result } = parseAnswer(reply.text, runtime.filepath);
    this.witness = witness;
    return result;
  }

  /** Calls `meanwhile` once the case is under way. */
  async runAnd(item: Case, meanwhile: () => void) {
    const begun = eventually(() => this.runtime.output.includes(BEGUN), { intervalMs: 10 });
    const [result] = await Promise.all([this.run(item), begun.then(meanwhile)]);
    return result;
  }

  async recording() {
    return (await send(this.runtime.url + RECORDING_PATH, { method: 'POST' })).bytes;
  }
}

export class Version {
  private readonly folder = makeTempFolder();
  private readonly archive = path.join(this.folder, 'code.tar.gz');
  private readonly unpacked = path.join(this.folder, 'unpacked');
  private readonly runtimes: Runtime[] = [];

  constructor(readonly app: App) {}

  async store() {
    writeFileSync(this.archive, makeTarGz(filesOf(this.app)));
    writeFileSync(path.join(this.folder, 'plain.mjs'), PLAIN_MAIN);
    await unpackCode({ ...STORED, archive: this.archive, target: this.unpacked });
  }

  copyTo(target: string) {
    mkdirSync(path.dirname(target), { recursive: true });
    copyTree({ source: this.unpacked, target, sharePackages: true });
  }

  scratchFile() {
    return path.join(mkdtempSync(this.folder + path.sep), 'file');
  }

  /** The results of some cases in one new process of plain Node. */
  async runPlain(node: string, stage: Stage, cases: Case[]) {
    const { app } = this;
    const cwd = path.join(this.scratchFile(), app.shared ?? 'shared', 'deployarchive');
    this.copyTo(cwd);
    // The runtime gives every folder a package.json.
    if (!existsSync(path.join(cwd, 'package.json'))) writeFileSync(path.join(cwd, 'package.json'), '{}');
    const kind = entryIsModule(app) ? 'module' : 'commonjs';
    const indexes = cases.map((item) => String(app.cases.indexOf(item)));
    const args = [...(app.plainFlags ?? []), path.join(this.folder, 'plain.mjs'), kind, ...indexes];
    const { stdout } = await promisify(execFile)(node, args, { cwd, env: cleanEnv(VARIABLES[stage]) });
    const answers = [...stdout.matchAll(/^Result: (.*)$/gm)].map(([, text]) => parseAnswer(text, cwd).result);
    return new Map(cases.map((item, index) => [item, answers[index]]));
  }

  /** `meanwhile` is called while the function loads. */
  async start(node: string, start: Start, meanwhile?: (instance: Instance) => void) {
    const { stage = 'later', pack, late, shared = this.app.shared } = start;
    const runtime = new Runtime('node', {}, { node, shared });
    this.runtimes.push(runtime);
    const { packs } = await (await runtime.start()).probe();
    if (!packs.key) throw new Error(packs.reason);
    const instance = new Instance(this, runtime);
    if (late) mkdirSync(runtime.filepath, { recursive: true });
    else instance.place(runtime.filepath);
    const order = { file: pack, tree: late ? instance.tree : undefined };
    const loading = runtime.load(
      {},
      { signature: 'fission', env: VARIABLES[stage], pack: order, ...this.app.settings },
    );
    meanwhile?.(instance);
    await loading;
    return instance;
  }

  /** Gives the pack's file. */
  async buildPack(recording: Buffer, base?: string) {
    const target = this.scratchFile();
    await buildPack({ ...STORED, archive: this.archive, base, recording, target });
    return target;
  }

  /** Runs every case in a first instance, and makes the pack from that. */
  async prepare(node: string) {
    const instance = await this.start(node, { stage: 'first' });
    const results = new Map<Case, unknown>();
    for (const item of this.app.cases) results.set(item, await instance.run(item));
    return { results, pack: await this.buildPack(await instance.recording()) };
  }

  async stopInstances() {
    await Promise.all(this.runtimes.splice(0).map((runtime) => runtime.destroy()));
  }

  async destroy() {
    await this.stopInstances();
    removeFolder(this.folder);
  }
}
