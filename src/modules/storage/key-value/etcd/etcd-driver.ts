import type { PlatformError } from '../../../../api/errors.js';
import type { Log } from '../../../platform/logging/log.js';
import { StartupError } from '../../../platform/startup-error.js';
import { checkTransaction } from '../check-transaction.js';
import type { Commit, Entry, Guard, KeyValueDriver, Listing, ListOptions, Operation } from '../key-value-driver.js';
import { MAX_TRANSACTION_OPERATIONS } from '../key-value-driver.js';
import { WatchHub } from '../watch-hub.js';
import { clientOptions, type EtcdSettings } from './client-options.js';
import { Cluster } from './cluster.js';
import { EtcdHistory } from './etcd-history.js';
import { isRejection, reasonFor } from './failures.js';
import { KeySpace } from './key-space.js';

const PAGE_KEYS = 500;
/** A read that names this revision gets the latest one. */
const LATEST = 0;

export class EtcdDriver implements KeyValueDriver {
  private readonly keys: KeySpace;
  private readonly cluster: Cluster;
  private readonly history: EtcdHistory;
  private readonly watches: WatchHub;

  constructor(settings: EtcdSettings, log: Log) {
    this.keys = new KeySpace(settings.etcdPrefix);
    this.cluster = new Cluster(clientOptions(settings), log);
    this.history = new EtcdHistory(this.cluster, this.keys, log);
    this.watches = new WatchHub(this.history);
  }

  async start(): Promise<void> {
    try {
      await this.history.readRevision();
    } catch (error) {
      const { cause } = error as PlatformError;
      if (!isRejection(cause)) return;
      await this.stop();
      throw new StartupError(`cannot use etcd (check the --etcd-* flags): ${reasonFor(cause)}`);
    }
  }

  stop(): Promise<void> {
    this.watches.close();
    this.cluster.close();
    return Promise.resolve();
  }

  async get(...keys: string[]): Promise<(Entry | undefined)[]> {
    const entries: (Entry | undefined)[] = [];
    for (let revision = LATEST; entries.length < keys.length;) {
      const batch = keys.slice(entries.length, entries.length + MAX_TRANSACTION_OPERATIONS);
      const success = batch.map((key) => ({ request_range: { ...this.keys.key(key), revision } }));
      const { header, responses } = await this.cluster.read(({ kv }, options) => kv.txn({ success }, options));
      if (revision === LATEST) revision = Number(header.revision);
      for (const { response_range } of responses) {
        const [found] = response_range.kvs;
        entries.push(found && this.keys.entry(found));
      }
    }
    return entries;
  }

  async list(prefix: string, { after, limit = Infinity }: ListOptions = {}): Promise<Listing> {
    if (limit === 0) return { entries: [], revision: await this.history.readRevision() };
    const entries: Entry[] = [];
    for (let revision = LATEST; ;) {
      const request = {
        ...this.keys.range(prefix, entries.at(-1)?.key ?? after),
        limit: Math.min(PAGE_KEYS, limit - entries.length),
        revision,
      };
      const { header, kvs, more } = await this.cluster.read(({ kv }, options) => kv.range(request, options));
      if (revision === LATEST) revision = Number(header.revision);
      entries.push(...kvs.map((found) => this.keys.entry(found)));
      if (!more || entries.length >= limit) return { entries, revision };
    }
  }

  async count(prefix: string): Promise<number> {
    const request = { ...this.keys.range(prefix), count_only: true };
    return Number((await this.cluster.read(({ kv }, options) => kv.range(request, options))).count);
  }

  async commit(guards: Guard[], operations: Operation[]): Promise<number | undefined> {
    checkTransaction(guards, operations);
    const request = {
      compare: guards.map((guard) => this.keys.comparison(guard)),
      success: operations.map((operation) => this.keys.request(operation)),
    };
    const { succeeded, header } = await this.cluster.write(({ kv }, options) => kv.txn(request, options));
    return succeeded ? Number(header.revision) : undefined;
  }

  watch(prefix: string, after: number, signal: AbortSignal): AsyncIterable<Commit> {
    return this.watches.watch(prefix, after, signal);
  }
}
