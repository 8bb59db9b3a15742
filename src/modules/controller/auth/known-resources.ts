import { Injectable } from '@nestjs/common';
import { hasRole, isAtLeast, type RoleName } from '../../../api/resources/access.js';
import { ALL_NAMESPACES, isOpenTo, keyOf, type ResourceId } from '../../../api/resources/identity.js';
import { type Kind, KINDS } from '../../../api/resources/kinds.js';
import { grantsOf, type Principal } from '../../platform/auth/principal.js';
import { notFound } from '../../storage/resources/resource-change.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';

/** Makes a resource of the installation that serves none of a caller's namespaces look just like a missing one. */
@Injectable()
export class KnownResources {
  constructor(private readonly resources: ResourceStore) {}

  /** Throws `not_found`, unless the resource serves a namespace in which the caller has the role. */
  async require(kind: Kind, id: ResourceId, caller: Principal, least: RoleName = 'viewer'): Promise<void> {
    const grants = grantsOf(caller);
    if (!KINDS[kind].isShared || hasRole(grants, least, ALL_NAMESPACES)) return;
    const key = keyOf(kind, id);
    const { resource } = (await this.resources.get(key)).version;
    const own = grants.flatMap(({ role, namespaces }) => (isAtLeast(role, least) ? namespaces : []));
    if (!own.some((namespace) => isOpenTo(resource, namespace))) throw notFound(key);
  }
}
