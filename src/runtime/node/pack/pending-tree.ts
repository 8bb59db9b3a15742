import { TREE_FAILED_SUFFIX, TREE_WANTED_SUFFIX } from '../../../api/protocol/runtime.js';
import { inReaddirOrder, type PackedFile } from '../../pack/format.js';
import { fs, path } from '../builtins.js';

// These are taken before the hooks, or a function's fake clock, replace them.
const { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } = fs;
const { setInterval, clearInterval } = globalThis;
const chdir = process.chdir.bind(process);
const cwd = process.cwd.bind(process);

const POLL_MS = { blocked: 1, awaited: 2, unneeded: 50 };

export interface TreeOptions {
  /** The function's folder is empty so far. */
  root: string;
  /** The fetcher will put the whole tree here, in one step. */
  staged: string;
  timeoutMs: number;
  /** No access can be answered truly any more, so this must not return. */
  onLost(reason: string): never;
}

/** The folders that lead to a workspace are in both. */
function moveInto(source: string, target: string): void {
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [from, to] = [path.join(source, entry.name), path.join(target, entry.name)];
    if (entry.isDirectory() && existsSync(to)) {
      moveInto(from, to);
      rmdirSync(from);
    } else renameSync(from, to);
  }
}

/** Stands for a function's files while they are on their way. Once they have come, they replace the empty folder. */
export class PendingTree {
  arrived = false;
  private readonly deadline: number;
  private readonly standIns = new Set<string>();
  private timer: NodeJS.Timeout;
  private arrival: Promise<void> | undefined;
  private announce: (() => void) | undefined;

  constructor(private readonly options: TreeOptions) {
    this.deadline = performance.now() + options.timeoutMs;
    this.timer = setInterval(() => this.poll(), POLL_MS.unneeded).unref();
  }

  /** Blocks the thread, as the synchronous call that needs the files would on a slow disk. */
  wait(): void {
    const nap = new Int32Array(new SharedArrayBuffer(4));
    this.sayWanted();
    while (!this.poll()) Atomics.wait(nap, 0, 0, POLL_MS.blocked);
  }

  whenArrived(): Promise<void> {
    this.arrival ??= new Promise((resolve) => {
      this.sayWanted();
      clearInterval(this.timer);
      this.timer = setInterval(() => this.poll(), POLL_MS.awaited);
      this.announce = resolve;
    });
    return this.arrival;
  }

  /** Returns a path outside the function's folder that reads as a packed file does, or without one as a folder does. */
  standIn(name: string, file?: PackedFile): string {
    const place = path.join(`${this.options.root}.early`, name);
    if (this.standIns.has(name)) return place;
    mkdirSync(file ? path.dirname(place) : place, { recursive: true });
    if (file) writeFileSync(place, file.content, { mode: file.executable ? 0o755 : 0o644 });
    this.standIns.add(name);
    return place;
  }

  /** Adds what has been made in the empty folder to the names that the stored code has at its top. */
  withOwnFiles(stored: string[]): string[] {
    const own = readdirSync(this.options.root);
    return own.length === 0 ? stored : [...new Set([...stored, ...own])].sort(inReaddirOrder);
  }

  abandon(): void {
    clearInterval(this.timer);
  }

  /** Takes the files in if they have come, and tells whether they have. */
  poll(): boolean {
    if (this.arrived) return true;
    const { root, staged } = this.options;
    if (!existsSync(staged)) {
      const failure = staged + TREE_FAILED_SUFFIX;
      if (existsSync(failure)) this.options.onLost(readFileSync(failure, 'utf8'));
      if (performance.now() >= this.deadline) this.options.onLost(`${this.options.timeoutMs / 1000} s have passed.`);
      return false;
    }
    // The runtime may have added a package.json, and Node makes a few files without its fs module.
    const working = cwd();
    moveInto(root, staged);
    renameSync(staged, root);
    // The process is still in the empty folder, which no longer has a name.
    chdir(working);
    this.arrived = true;
    this.abandon();
    this.announce?.();
    return true;
  }

  private sayWanted(): void {
    try {
      writeFileSync(this.options.staged + TREE_WANTED_SUFFIX, '');
    } catch {
      // The files come without this too, only later.
    }
  }
}
