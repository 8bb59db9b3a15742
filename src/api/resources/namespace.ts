import { keyOf, type ResourceKey } from './identity.js';
import { Resource } from './resource.js';
import { Field } from '../validation/field.js';
import { hostName } from '../validation/names.js';
import { integer, listOf, object } from '../validation/rules.js';

const optional = { optional: true };

export class Quota {
  @Field(integer(0, 100_000), 'The most functions.', optional)
  functions?: number;

  @Field(integer(0, 100_000), 'The most instances, of all functions together.', optional)
  instances?: number;
}

export class Namespace extends Resource {
  @Field(
    listOf(hostName, 32),
    'Its routes answer on these, and no others do. Without it, its name before `--router-domain`. ' +
      '`default` also has every host that no namespace lists.',
    optional,
  )
  hosts?: string[];

  @Field(object(Quota), 'Bounds what it may use.', optional)
  quota?: Quota;

  key(): ResourceKey<'namespace'> {
    return keyOf('namespace', this.metadata);
  }
}
