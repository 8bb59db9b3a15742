import { createHash } from 'node:crypto';
import { PlatformError } from '../../../api/errors.js';
import { DEFAULT_NAMESPACE } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import { parsePattern, patternKey } from '../../../api/routing/pattern.js';
import { KEY } from '../../storage/layout.js';
import type { Transaction } from '../../storage/records/transaction.js';

type Trigger = View<'httptrigger'>;

/** One record lists the triggers that share a namespace, a host and a pattern. A trigger without methods takes all of them. */
type Claims = { name: string; methods: string[] }[];

function claimsKey({ metadata: { namespace }, host = '', urlpattern }: Trigger): string {
  const scope = namespace === DEFAULT_NAMESPACE ? '' : `${namespace}/`;
  const route = `${scope}${host.toLowerCase()} ${patternKey(parsePattern(urlpattern))}`;
  return KEY.route(createHash('sha256').update(route).digest('hex'));
}

async function othersAt(transaction: Transaction, trigger: Trigger): Promise<Claims> {
  const claims = (await transaction.get<Claims>(claimsKey(trigger))) ?? [];
  return claims.filter(({ name }) => name !== trigger.metadata.name);
}

export async function releaseRoute(transaction: Transaction, trigger: Trigger): Promise<void> {
  const others = await othersAt(transaction, trigger);
  if (others.length > 0) transaction.put(claimsKey(trigger), others);
  else transaction.delete(claimsKey(trigger));
}

export async function claimRoute(transaction: Transaction, trigger: Trigger, mayOverlap = false): Promise<void> {
  const { metadata, urlpattern, methods = [] } = trigger;
  const others = await othersAt(transaction, trigger);
  const rival = others.find(
    (other) => methods.length === 0 || other.methods.length === 0 || other.methods.some((m) => methods.includes(m)),
  );
  if (rival && !mayOverlap) {
    const served = rival.methods.join(', ') || 'every method of';
    throw new PlatformError(
      'route_conflict',
      `The httptrigger "${rival.name}" already serves ${served} ${urlpattern}.`,
    );
  }
  transaction.put(claimsKey(trigger), [...others, { name: metadata.name, methods }]);
}
