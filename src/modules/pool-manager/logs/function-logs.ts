import { Inject, Injectable } from '@nestjs/common';
import { type IdKey, idKey, namespaceOf, type ResourceId } from '../../../api/resources/identity.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Catalog } from '../catalog/catalog.js';
import { LogTail, type NewLine } from './log-tail.js';

interface NamespaceLogs {
  readonly namespace: string;
  bytes: number;
  /** These tails hold lines. The one that was written longest ago comes first. */
  readonly written: Set<LogTail>;
}

/**
 * Keeps each function's log, across its instances. Past the overall bound, lines go from the namespaces that have more
 * than an even share, and within each, from the quietest functions first.
 */
@Injectable()
export class FunctionLogs {
  private readonly tails = new Map<IdKey, LogTail>();
  /** Only the namespaces that hold lines are listed. */
  private readonly namespaces = new Map<string, NamespaceLogs>();
  private bytes = 0;

  constructor(
    catalog: Catalog,
    @Inject(CONFIG) private readonly config: Config,
  ) {
    catalog.on('function', (id, listed) => {
      if (!listed) this.delete(id);
    });
  }

  of(id: ResourceId): LogTail {
    let tail = this.tails.get(idKey(id));
    if (!tail) this.tails.set(idKey(id), (tail = new LogTail(this.config.maxLogBytes)));
    return tail;
  }

  append(id: ResourceId, line: NewLine): void {
    const [tail, namespace] = [this.of(id), namespaceOf(id)];
    const own = this.namespaces.get(namespace) ?? { namespace, bytes: 0, written: new Set() };
    this.namespaces.set(namespace, own);
    own.written.delete(tail);
    own.written.add(tail);
    this.account(own, tail, () => tail.append(line));

    const { maxTotalLogBytes } = this.config;
    while (this.bytes > maxTotalLogBytes) {
      const share = maxTotalLogBytes / this.namespaces.size;
      const large = own.bytes > share ? own : this.nextLargerThan(share);
      const [oldest] = large?.written ?? [];
      if (!large || !oldest) return;
      const excess = Math.min(this.bytes - maxTotalLogBytes, large.bytes - share);
      this.account(large, oldest, () => oldest.trimTo(oldest.bytes - excess));
    }
  }

  /** The namespaces that it passes move to the back, so that the next line does not look at them again. */
  private nextLargerThan(share: number): NamespaceLogs | undefined {
    let left = this.namespaces.size;
    for (const [namespace, logs] of this.namespaces) {
      if (logs.bytes > share) return logs;
      if (--left === 0) break;
      this.namespaces.delete(namespace);
      this.namespaces.set(namespace, logs);
    }
    return undefined;
  }

  private delete(id: ResourceId): void {
    const [tail, logs] = [this.tails.get(idKey(id)), this.namespaces.get(namespaceOf(id))];
    if (tail && logs) this.account(logs, tail, () => tail.trimTo(0));
    tail?.close();
    this.tails.delete(idKey(id));
  }

  private account(logs: NamespaceLogs, tail: LogTail, change: () => void): void {
    const before = tail.bytes;
    change();
    logs.bytes += tail.bytes - before;
    this.bytes += tail.bytes - before;
    if (tail.bytes === 0) logs.written.delete(tail);
    if (logs.bytes === 0) this.namespaces.delete(logs.namespace);
  }
}
