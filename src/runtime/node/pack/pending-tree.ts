import { TREE_FAILED_SUFFIX } from '../../../api/protocol/runtime.js';
import type { PackedFile } from '../../pack/format.js';
import { fs, path } from '../builtins.js';

// These are taken before the hooks replace them.
const { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } = fs;
const chdir = process.chdir.bind(process);

const POLL_MS = { blocked: 1, awaited: 2, unneeded: 50 };

export interface TreeOrder {
  /** The function's folder, which is empty so far. */
  root: string;
  /** Where the fetcher will put the whole tree, in one step. */
  staged: string;
  timeoutMs: number;
  /** No access can be answered truly any more, so this must not return. */
  onLost(reason: string): never;
}

/** A function's files while they are still on their way. Once they have come, they take the empty folder's place. */
export class PendingTree {
  arrived = false;
  private readonly deadline: number;
  private readonly listeners: (() => void)[] = [];
  private readonly standIns = new Set<string>();
  private timer: NodeJS.Timeout;
  private arrival: Promise<void> | undefined;

  constructor(private readonly order: TreeOrder) {
    this.deadline = performance.now() + order.timeoutMs;
    this.timer = setInterval(() => this.poll(), POLL_MS.unneeded).unref();
  }

  /** Blocks the thread, as the synchronous call that needs the files would on a slow disk. */
  wait(): void {
    const nap = new Int32Array(new SharedArrayBuffer(4));
    while (!this.poll()) Atomics.wait(nap, 0, 0, POLL_MS.blocked);
  }

  whenArrived(): Promise<void> {
    this.arrival ??= new Promise((resolve) => {
      clearInterval(this.timer);
      this.timer = setInterval(() => this.poll(), POLL_MS.awaited);
      this.onArrival(resolve);
    });
    return this.arrival;
  }

  /** The listener runs before any access that has waited goes on. */
  onArrival(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** A path outside the function's folder that reads as a packed file does, or without one as a folder does. */
  standIn(name: string, file?: PackedFile): string {
    const place = path.join(`${this.order.root}.early`, name);
    if (this.standIns.has(name)) return place;
    mkdirSync(file ? path.dirname(place) : place, { recursive: true });
    if (file) writeFileSync(place, file.bytes, { mode: file.executable ? 0o755 : 0o644 });
    this.standIns.add(name);
    return place;
  }

  abandon(): void {
    clearInterval(this.timer);
  }

  /** Takes the files in if they have come, and tells whether they have. */
  poll(): boolean {
    if (this.arrived) return true;
    const { root, staged } = this.order;
    if (!existsSync(staged)) {
      const failure = staged + TREE_FAILED_SUFFIX;
      if (existsSync(failure)) this.order.onLost(readFileSync(failure, 'utf8'));
      if (performance.now() >= this.deadline) this.order.onLost(`${this.order.timeoutMs / 1000} s have passed.`);
      return false;
    }
    // Node makes a few files without its fs module, such as the socket of a server.
    for (const name of readdirSync(root)) renameSync(path.join(root, name), path.join(staged, name));
    renameSync(staged, root);
    // The process is still in the empty folder, which no longer has a name.
    chdir(root);
    this.arrived = true;
    this.abandon();
    for (const listener of this.listeners.splice(0)) listener();
    return true;
  }
}
