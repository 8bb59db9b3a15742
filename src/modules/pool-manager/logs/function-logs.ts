import { Inject, Injectable } from '@nestjs/common';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Catalog } from '../catalog/catalog.js';
import { LogTail, type NewLine } from './log-tail.js';

/** Each function's log, across its versions and instances. Past the overall bound, the quietest lose theirs first. */
@Injectable()
export class FunctionLogs {
  private readonly tails = new Map<string, LogTail>();
  /** Those that hold lines, the one that was written longest ago first. */
  private readonly written = new Set<LogTail>();
  private bytes = 0;

  constructor(
    catalog: Catalog,
    @Inject(CONFIG) private readonly config: Config,
  ) {
    catalog.on('function', (name, listed) => {
      if (!listed) this.delete(name);
    });
  }

  of(name: string): LogTail {
    let tail = this.tails.get(name);
    if (!tail) this.tails.set(name, (tail = new LogTail(this.config.maxLogBytes)));
    return tail;
  }

  append(name: string, line: NewLine): void {
    const tail = this.of(name);
    this.account(tail, () => tail.append(line));
    this.written.delete(tail);
    this.written.add(tail);
    for (const oldest of this.written) {
      const excess = this.bytes - this.config.maxTotalLogBytes;
      if (excess <= 0) break;
      this.account(oldest, () => oldest.trimTo(oldest.bytes - excess));
    }
  }

  private delete(name: string): void {
    const tail = this.tails.get(name);
    if (!tail) return;
    this.account(tail, () => tail.trimTo(0));
    tail.close();
    this.tails.delete(name);
  }

  private account(tail: LogTail, change: () => void): void {
    this.bytes -= tail.bytes;
    change();
    this.bytes += tail.bytes;
    if (tail.bytes === 0) this.written.delete(tail);
  }
}
