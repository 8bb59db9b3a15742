// A host belongs to the namespace that lists it, and otherwise to `default`.
import { PlatformError } from '../../../api/errors.js';
import { DEFAULT_NAMESPACE } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import { KEY } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';

type Route = View<'httptrigger'>;

export interface HostChange {
  namespace: string;
  before: string[];
  after: string[];
  routesOf: (namespace: string) => Promise<Route[]>;
}

/** Refuses a route that names a host outside its namespace. The error does not say whose the host is. */
export async function checkRouteHost(transaction: Transaction, { metadata, host }: Route): Promise<void> {
  if (host === undefined) return;
  const owner = (await transaction.get<string>(KEY.host(host.toLowerCase()))) ?? DEFAULT_NAMESPACE;
  if (owner !== metadata.namespace) {
    const message = `is not a host of the namespace "${metadata.namespace}"; leave it out to answer on all that are`;
    throw PlatformError.invalid({ field: 'host', message });
  }
  // A change of hosts that has looked through the routes meanwhile starts again.
  transaction.put(KEY.hostNamed, {});
}

/** Gives a namespace its new hosts and frees the others. No route is left naming a host outside its namespace. */
export async function moveHosts(transaction: Transaction, change: HostChange): Promise<void> {
  const { namespace, before, after, routesOf } = change;
  const added = after.filter((host) => !before.includes(host));
  const removed = before.filter((host) => !after.includes(host));
  for (const host of added) {
    const owner = await transaction.get<string>(KEY.host(host));
    if (owner !== undefined) throw conflict(`The host "${host}" belongs to the namespace "${owner}".`);
    transaction.put(KEY.host(host), namespace);
  }
  for (const host of removed) transaction.delete(KEY.host(host));
  if (namespace === DEFAULT_NAMESPACE) return;

  await transaction.get(KEY.hostNamed);
  const losses = [[DEFAULT_NAMESPACE, added] as const, [namespace, removed] as const];
  for (const [loser, hosts] of losses.filter(([, lost]) => lost.length > 0)) {
    const route = (await routesOf(loser)).find(({ host = '' }) => hosts.includes(host.toLowerCase()));
    if (route) throw conflict(`The route "${route.metadata.name}" in "${loser}" names the host "${route.host ?? ''}".`);
  }
}

const conflict = (detail: string): PlatformError => new PlatformError('host_conflict', detail);
