import { Resource } from './resource.js';
import { Field } from './schema/field.js';
import { variables } from './schema/names.js';
import { anyText, listOf } from './schema/rules.js';

export class Secret extends Resource {
  @Field(variables, 'Variables for the functions that use it. A PUT without it keeps the values.', {
    optional: true,
    writeOnly: true,
  })
  data?: Record<string, string>;

  @Field(listOf(anyText), 'The names in `data`, sorted.', { readOnly: true })
  keys!: string[];

  key(): `secret/${string}` {
    return `secret/${this.metadata.name}`;
  }
}
