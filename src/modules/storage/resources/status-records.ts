import { Injectable } from '@nestjs/common';
import type { Kind } from '../../../api/resources/kinds.js';
import { KEY } from '../layout.js';
import { Records } from '../records/records.js';
import { notFound } from './resource-change.js';

/** Unversioned records beside a resource, by topic. They make no watch event, and go when the resource does. */
@Injectable()
export class StatusRecords {
  constructor(private readonly records: Records) {}

  async get<T>(kind: Kind, name: string, topic: string): Promise<T | undefined> {
    return (await this.records.get<[T]>(KEY.status(kind, name, topic)))[0];
  }

  /**
   * Compare-and-swap: `next` runs again if another write comes between, and returns undefined to write nothing.
   * Gives what was written. Throws `not_found` if the resource is gone.
   */
  async swap<T>(
    kind: Kind,
    name: string,
    topic: string,
    next: (record: T | undefined) => T | undefined,
  ): Promise<T | undefined> {
    const key = KEY.status(kind, name, topic);
    const { result } = await this.records.transact(async (transaction) => {
      const [owner, record] = await Promise.all([transaction.need(KEY.current(kind, name)), transaction.get<T>(key)]);
      if (!owner) throw notFound(kind, name);
      const changed = next(record);
      if (changed !== undefined) transaction.put(key, changed);
      return changed;
    });
    return result;
  }
}
