import { watch } from 'chokidar';
import { statSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../api/errors.js';
import { BUILDERS } from '../../api/runtimes/index.js';
import { IGNORE_FILE } from '../code/folder.js';
import { GIT_IGNORE_FILE, withSlashes } from '../code/git.js';
import { type CodeOptions, type Selected, selectFiles } from '../code/selection.js';
import { warn } from '../output/terminal.js';

/** An editor's save is several writes, and the watcher drops a change that follows another within 50 ms. */
const QUIET_MS = 100;
/** These files decide which others are deployed. */
const RULE_FILES = [IGNORE_FILE, GIT_IGNORE_FILE, ...BUILDERS.flatMap(({ manifests }) => Object.keys(manifests))];

/** Notices changes to what a deploy reads: the source, less what is ignored, and the files in `leaveOut`. */
export class SourceWatcher {
  private changed = false;
  private rulesChanged = false;
  private selected: Selected | undefined;
  private wake: (() => void) | undefined;
  private quiet: NodeJS.Timeout | undefined;
  private close: (() => Promise<void>) | undefined;

  constructor(
    private readonly source: string,
    private readonly options: CodeOptions,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.wake?.());
  }

  /** Yields at once, and then after each change. Changes made meanwhile count as one. */
  async *changes(): AsyncGenerator<void> {
    try {
      await this.open();
      while (!this.signal.aborted) {
        this.changed = false;
        yield;
        await new Promise<void>((resolve) => {
          this.wake = resolve;
          if (this.changed || this.signal.aborted) resolve();
        });
        if (this.rulesChanged) await this.open();
      }
    } finally {
      clearTimeout(this.quiet);
      await this.close?.();
    }
  }

  private async open(): Promise<void> {
    await this.close?.();
    this.rulesChanged = false;
    const selected = this.select();
    const root = path.resolve(selected?.root ?? this.source);
    const settings = this.options.leaveOut.map((file) => path.resolve(file));
    const folder = selected?.folder;
    const watcher = watch([root, ...settings], {
      ignoreInitial: true,
      followSymlinks: folder === undefined,
      ignored(file, stats) {
        const inside = withSlashes(path.relative(root, file));
        const isInput = settings.includes(path.resolve(file)) || path.basename(file) === IGNORE_FILE;
        if (!folder || !stats || isInput || inside === '' || inside.startsWith('../')) return false;
        try {
          return folder.ignores(inside, stats.isDirectory());
        } catch {
          // The deploy reports a bad ignore file.
          return false;
        }
      },
    });
    this.close = () => watcher.close();
    watcher.on('error', (error) => warn(`some changes may go unnoticed: ${messageOf(error)}`));
    watcher.on('all', (_event, file) => this.notice(file));
    await new Promise<void>((resolve) => watcher.once('ready', resolve));
  }

  private select(): Selected | undefined {
    if (!statSync(this.source, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    try {
      this.selected = selectFiles(this.source, this.options);
    } catch (error) {
      // The deploy reports a manifest that is half edited, and the save that mends it must be noticed.
      if (!this.selected) throw error;
    }
    return this.selected;
  }

  private notice(file: string): void {
    this.rulesChanged ||= RULE_FILES.includes(path.basename(file));
    clearTimeout(this.quiet);
    this.quiet = setTimeout(() => {
      this.changed = true;
      this.wake?.();
    }, QUIET_MS);
  }
}
