import { ROLE_NAMES, type RoleName } from './access.js';
import { keyOf, type ResourceKey } from './identity.js';
import { Resource } from './resource.js';
import { Field } from '../validation/field.js';
import { namespaceOrAll } from '../validation/names.js';
import { listOf, oneOf, parsedBy, timestamp } from '../validation/rules.js';

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)$/i;

const time = parsedBy(timestamp, (given) => {
  const day = RFC_3339.exec(given)?.[1];
  // Date.parse would take 30 February for a day in March.
  if (day === undefined || Number.isNaN(Date.parse(given)) || !new Date(day).toISOString().startsWith(day)) {
    throw new Error('must be a time with its zone, such as "2030-01-31T12:00:00Z"');
  }
});

export class Token extends Resource {
  @Field(oneOf(ROLE_NAMES), 'What it may do in its namespaces.')
  role!: RoleName;

  @Field(listOf(namespaceOrAll, 1000), 'Namespaces that exist, or `*` alone. A deleted namespace leaves the list.')
  namespaces!: string[];

  @Field(time, 'It is refused from then on. Without it, it lasts until it is deleted.', { optional: true })
  expiresAt?: string;

  key(): ResourceKey<'token'> {
    return keyOf('token', this.metadata);
  }
}
