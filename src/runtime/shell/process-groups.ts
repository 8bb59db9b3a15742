import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import type { Command } from './command.js';

const HAS_GROUPS = process.platform !== 'win32';

/** Is told which groups run, and kills them when its input ends, as it does however the runtime dies. */
const WATCHDOG = `while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done`;

/** Runs each call in a process group of its own, so that it can be ended with all that it started. */
export class ProcessGroups {
  private readonly running = new Set<number>();
  private readonly watchdog: Writable | undefined;

  constructor() {
    if (!HAS_GROUPS) return;
    const watchdog = spawn('/bin/sh', ['-c', WATCHDOG], {
      cwd: '/',
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.watchdog = watchdog.stdin.on('error', () => undefined);
  }

  start([program, ...args]: Command, env: NodeJS.ProcessEnv): ChildProcessWithoutNullStreams {
    const child = spawn(program, args, { env, detached: HAS_GROUPS, windowsHide: true });
    const { pid } = child;
    if (pid !== undefined) {
      this.running.add(pid);
      this.report();
      child.on('close', () => {
        this.running.delete(pid);
        this.report();
      });
    }
    return child;
  }

  kill({ pid }: ChildProcessWithoutNullStreams): void {
    if (pid === undefined || !this.running.has(pid)) return;
    try {
      if (HAS_GROUPS) process.kill(-pid, 'SIGKILL');
      else spawn('taskkill', ['/pid', String(pid), '/t', '/f'], { stdio: 'ignore', windowsHide: true });
    } catch {
      // The group has just ended by itself.
    }
  }

  private report(): void {
    this.watchdog?.write(`${[...this.running].join(' ')}\n`);
  }
}
