import type { ArgumentMetadata, PipeTransform } from '@nestjs/common';
import { PlatformError } from '../../../api/errors.js';
import type { JsonObject } from '../../../api/json.js';
import { fieldOf, hasFields, ignoresUnknownFields } from '../../../api/validation/field.js';
import { parse } from '../../../api/validation/parse.js';
import type { Class } from '../../../api/validation/rules.js';

type QueryString = Record<string, string | string[]>;

const FLAG_VALUES = new Map([
  ['', true],
  ['true', true],
  ['1', true],
  ['false', false],
  ['0', false],
]);

/** Turns a query, or a body whose class has `@Field`s, into a valid instance of the class that the handler names. */
export class ValidationPipe implements PipeTransform {
  transform(value: unknown, { type, metatype = Object }: ArgumentMetadata): unknown {
    if (type === 'query') return parse(metatype, typedQuery(metatype, value as QueryString));
    return hasFields(metatype) ? parse(metatype, value) : value;
  }
}

/** A value that cannot be converted stays text, so that its field's rule says what it should be. */
function typedQuery(type: Class, query: QueryString): JsonObject {
  const typed: JsonObject = {};
  for (const [field, given] of Object.entries(query)) {
    const expected = fieldOf(type, field)?.rule.schema['type'];
    if (expected === undefined) {
      // A write with `?verfy=true` must not go through unverified, nor a DELETE with `?uid=` take every version.
      if (ignoresUnknownFields(type) || field === 'namespace') continue;
      throw PlatformError.invalid({ field, message: 'is not a query parameter of this request' });
    }
    if (expected === 'array') typed[field] = [given].flat();
    else if (Array.isArray(given)) throw PlatformError.invalid({ field, message: 'must be given once' });
    else if (expected === 'boolean') typed[field] = FLAG_VALUES.get(given) ?? given;
    else typed[field] = expected === 'integer' && /^\d+$/.test(given) ? Number(given) : given;
  }
  return typed;
}
