import { Injectable } from '@nestjs/common';
import { hasCode } from '../../../api/errors.js';
import type { View } from '../../../api/resources/kinds.js';
import { type ResourceId, usersOf } from '../../storage/resources/references.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { KindStores } from '../crud/kind-stores.js';
import { checkPrecondition } from '../crud/write.js';
import { HttpTriggerStore } from '../http-triggers/http-trigger-store.js';
import { FunctionStore } from './function-store.js';

const BATCH = 16;

/** Deletes a function after everything that refers to it. If that is cut short, the function is still there. */
@Injectable()
export class Cascade {
  constructor(
    private readonly stores: KindStores,
    private readonly resources: ResourceStore,
    private readonly functions: FunctionStore,
    private readonly routes: HttpTriggerStore,
  ) {}

  /** Gives the revision. */
  async delete(name: string, ifMatch: string[] | undefined): Promise<number> {
    for (;;) {
      const { result: users } = await this.resources.change('function', name, async (change) => {
        await change.version();
        checkPrecondition(change, ifMatch);
        return usersOf(change.transaction, change, BATCH);
      });
      const outcomes = await Promise.all(users.map((user) => this.deleteUser(user, name)));
      if (!outcomes.includes(true)) return this.functions.delete(name, ifMatch);
    }
  }

  /** False for a kind that this program does not know. */
  private async deleteUser({ kind, name }: ResourceId, functionName: string): Promise<boolean> {
    const store = this.stores.of(kind);
    if (!store) return false;
    try {
      // It may have been pointed at another function since it was listed, or may be at any moment.
      const { references, resource } = (await this.resources.get(kind, name)).version;
      const isUser = references.some((used) => used.kind === 'function' && used.name === functionName);
      if (!isUser) return true;
      const ifMatch = [resource.metadata.uid];
      const { backends = [] } = kind === 'httptrigger' ? (resource as View<'httptrigger'>) : {};
      const others = backends.filter((backend) => backend.function.name !== functionName);
      // A route that still sends calls elsewhere loses only this function's share.
      if (others.some(({ weight }) => weight > 0)) await this.routes.patch(name, { backends: others }, { ifMatch });
      else await store.delete(name, ifMatch);
    } catch (error) {
      if (!hasCode(error, 'not_found', 'version_mismatch')) throw error;
    }
    return true;
  }
}
