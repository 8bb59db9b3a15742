import { mkdir, statfs } from 'node:fs/promises';
import path from 'node:path';
import { messageOf, PlatformError, saysDiskIsFull } from '../../../../api/errors.js';
import { StartupError } from '../../../platform/startup-error.js';
import { checkTransaction } from '../check-transaction.js';
import type { Commit, Entry, Guard, KeyValueDriver, Listing, ListOptions, Operation } from '../key-value-driver.js';
import { WatchHub } from '../watch-hub.js';
import { lockFolder } from './folder-lock.js';
import { Reserve } from './reserve.js';
import { Tables } from './tables.js';

/** The embedded store belongs to one process, whose watchers would not hear of another's writes. */
export class LmdbDriver implements KeyValueDriver {
  private opened: { tables: Tables; watches: WatchHub; reserve: Reserve; unlock: () => Promise<void> } | undefined;

  constructor(private readonly dataDir: string) {}

  async start(): Promise<void> {
    const folder = path.join(this.dataDir, 'store');
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      const lock = await lockFolder(folder);
      if ('holderPid' in lock) {
        throw new StartupError(
          `the data folder ${this.dataDir} is in use by process ${lock.holderPid}; stop it, or choose another --data-dir`,
        );
      }
      const tables = new Tables(folder);
      const reserve = new Reserve(folder);
      reserve.fill();
      this.opened = { tables, watches: new WatchHub(tables.history), reserve, unlock: lock.release };
    } catch (error) {
      if (error instanceof StartupError) throw error;
      throw new StartupError(`cannot open the store in the data folder ${this.dataDir}: ${messageOf(error)}`);
    }
  }

  async stop(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    opened?.watches.close();
    await opened?.reserve.close();
    await opened?.tables.close();
    await opened?.unlock();
  }

  get(...keys: string[]): Promise<(Entry | undefined)[]> {
    return this.use((tables) => keys.map((key) => tables.get(key)));
  }

  list(prefix: string, { after, limit }: ListOptions = {}): Promise<Listing> {
    return this.use((tables) => ({ entries: tables.list(prefix, after, limit), revision: tables.history.revision }));
  }

  count(prefix: string): Promise<number> {
    return this.use((tables) => tables.count(prefix));
  }

  async commit(guards: Guard[], operations: Operation[]): Promise<number | undefined> {
    checkTransaction(guards, operations);
    const attempt = (): Promise<number | undefined> => this.use((tables) => tables.commit(guards, operations));
    return attempt().catch(async (error: unknown) => {
      if (!operations.some((operation) => 'deletePrefix' in operation)) throw error;
      await this.opened?.reserve.release();
      return attempt();
    });
  }

  async *watch(prefix: string, after: number, signal: AbortSignal): AsyncGenerator<Commit> {
    if (this.opened) yield* this.opened.watches.watch(prefix, after, signal);
  }

  private async use<T>(action: (tables: Tables) => T | Promise<T>): Promise<T> {
    if (!this.opened) throw new PlatformError('store_unavailable', 'The embedded store is closed.');
    try {
      return await action(this.opened.tables);
    } catch (error) {
      // A failed write to disk keeps its reason, such as a full disk, in a promise of its own.
      const { commitError } = error as { commitError?: Promise<never> };
      const cause = (await commitError?.catch((reason: unknown) => reason)) ?? error;
      // LMDB reports a write that filled the disk half-way through as an I/O error.
      const isFull = (await statfs(this.dataDir).catch(() => undefined))?.bavail === 0;
      const reason = isFull && !saysDiskIsFull(messageOf(cause)) ? 'the disk is full' : messageOf(cause);
      throw new PlatformError('store_unavailable', `The embedded store failed: ${reason}`, { cause });
    }
  }
}
