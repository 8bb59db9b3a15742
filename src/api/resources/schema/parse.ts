import type { ValidationError } from 'class-validator';
import { type FieldError, PlatformError } from '../../errors.js';
import { Validator } from './class-validator.js';
import { fieldOf } from './field.js';
import { type Class, isRecord } from './rules.js';

const MAX_ERRORS = 50;
const validator = new Validator();

export function requireObject(body: unknown): Record<string, unknown> {
  if (isRecord(body)) return body;
  throw PlatformError.invalid({ field: 'body', message: 'must be a JSON object, sent as application/json' });
}

export function refuse(errors: FieldError[]): void {
  if (errors.length > 0) throw PlatformError.invalid(...errors.slice(0, MAX_ERRORS));
}

/** Makes an instance from a request's JSON: defaults in, read-only fields and nulls out. Throws for each bad field. */
export function parse<T extends object>(type: Class<T>, body: unknown): T {
  const unknown: FieldError[] = [];
  const instance = instantiate(type, requireObject(body), '', unknown);
  refuse([...flatten(validator.validateSync(instance, { stopAtFirstError: true }), ''), ...unknown]);
  return instance;
}

function instantiate<T extends object>(type: Class<T>, plain: object, path: string, unknown: FieldError[]): T {
  const instance = new type();
  for (const [key, value] of Object.entries(plain) as [string, unknown][]) {
    const field = fieldOf(instance, key);
    if (!field) unknown.push({ field: join(path, key.slice(0, 80)), message: 'is not a known field' });
    if (!field || field.readOnly || value === null || value === undefined) continue;

    const { nested, problem } = field.rule;
    let converted: unknown = value;
    if (nested && problem(value) === undefined) {
      const at = join(path, key);
      converted = Array.isArray(value)
        ? value.map((item: object, index) => instantiate(nested, item, `${at}[${index}]`, unknown))
        : instantiate(nested, value, at, unknown);
    }
    Object.assign(instance, { [key]: converted });
  }
  return instance;
}

function flatten(errors: ValidationError[], path: string): FieldError[] {
  return errors.flatMap(({ target, property, constraints = {}, children = [] }) => {
    const field = Array.isArray(target) ? `${path}[${property}]` : join(path, property);
    const [message] = Object.values(constraints);
    return message === undefined ? flatten(children, field) : [{ field, message }];
  });
}

const join = (path: string, key: string): string => (path ? `${path}.${key}` : key);
