import { ApiProperty } from '@nestjs/swagger';
import { IsOptional, ValidateBy, ValidateNested } from './class-validator.js';
import type { Rule } from './rules.js';

export interface FieldOptions {
  /** It may be missing. A field with a default value needs no such mark. */
  optional?: boolean;
  /** The server sets it, and ignores it on input. */
  readOnly?: boolean;
  /** No answer holds it. */
  writeOnly?: boolean;
}

export interface FieldInfo extends FieldOptions {
  rule: Rule;
}

const FIELD = Symbol('Field');

/** Declares a field once, for class-validator and for the OpenAPI document, so that the two cannot disagree. */
export function Field(rule: Rule, description: string, options: FieldOptions = {}): PropertyDecorator {
  return (target, key) => {
    const { optional = false, ...access } = options;
    const initial = new (target.constructor as new () => Record<PropertyKey, unknown>)()[key];
    const { nested, schema } = rule;
    const shape = nested ? { ...schema, items: undefined, type: nested, isArray: schema['type'] === 'array' } : schema;
    const documented = { ...shape, ...access, description, required: !optional, default: initial };
    ApiProperty(documented)(target, key);
    Reflect.defineMetadata(FIELD, { rule, ...options }, target, key);
    if (options.readOnly) return;

    const problem = (value: unknown): string | undefined => (value === undefined ? 'is required' : rule.problem(value));
    if (optional) IsOptional()(target, key);
    ValidateBy({
      name: 'rule',
      validator: {
        validate: (value) => problem(value) === undefined,
        // class-validator would put the value, perhaps a secret, in place of "$value" in a message.
        defaultMessage: (args) => problem(args?.value)?.replace(/\$(?=[a-z])/g, '$ ') ?? '',
      },
    })(target, key);
    if (nested) ValidateNested()(target, key);
  };
}

export function fieldOf(instance: object, key: string): FieldInfo | undefined {
  return Reflect.getMetadata(FIELD, instance, key) as FieldInfo | undefined;
}
