import { ApiHeader, ApiParam, ApiQuery } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { PlatformError } from '../../../api/errors.js';
import { resourceName } from '../../../api/resources/schema/names.js';
import * as rules from '../../../api/resources/schema/rules.js';

/** One query parameter: how it is read, and how the OpenAPI document describes it. */
export interface QueryParameter<T = unknown> {
  name: string;
  read: (request: FastifyRequest) => T | undefined;
  documented: MethodDecorator;
}

const queryOf = (request: FastifyRequest): Record<string, string | string[] | undefined> =>
  request.query as Record<string, string | string[] | undefined>;

function parameter<T>(
  name: string,
  rule: rules.Rule,
  description: string,
  convert: (text: string) => unknown,
): QueryParameter<T> {
  return {
    name,
    documented: ApiQuery({ name, description, required: false, schema: rule.schema }),
    read(request) {
      const given = queryOf(request)[name];
      if (given === undefined) return undefined;
      const many = rule.schema['type'] === 'array';
      if (!many && Array.isArray(given)) throw PlatformError.invalid({ field: name, message: 'must be given once' });
      const values = [given].flat().map(convert);
      const value = many ? values : values[0];
      const message = rule.problem(value);
      if (message !== undefined) throw PlatformError.invalid({ field: name, message });
      return value as T;
    },
  };
}

const FLAG_VALUES = new Map([
  ['', true],
  ['true', true],
  ['1', true],
  ['false', false],
  ['0', false],
]);

export const flag = (name: string, description: string): QueryParameter<boolean> =>
  parameter(name, rules.boolean, description, (text) => FLAG_VALUES.get(text));

export const count = (name: string, minimum: number, description: string): QueryParameter<number> =>
  parameter(name, rules.integer(minimum), description, (text) => (/^\d+$/.test(text) ? Number(text) : NaN));

export const word = (name: string, description: string): QueryParameter<string> =>
  parameter(name, rules.text(256, 1), description, String);

export const words = (name: string, item: rules.Rule, description: string): QueryParameter<string[]> =>
  parameter(name, rules.listOf(item, 20), description, String);

/** A write with `?verfy=true` must not go through unverified, nor a DELETE with `?uid=` take every version. */
export function refuseUnknownParameters(request: FastifyRequest, known: QueryParameter[] = []): void {
  const unknown = Object.keys(queryOf(request)).find((given) => !known.some(({ name }) => name === given));
  if (unknown !== undefined)
    throw PlatformError.invalid({ field: unknown, message: 'is not a query parameter of this request' });
}

export const ApiName = (example: string): MethodDecorator =>
  ApiParam({ name: 'name', description: 'Its `metadata.name`.', schema: resourceName.schema, example });

/** The name in the path. No resource has a malformed one, and it must not reach a key or a relayed URL. */
export function nameOf(request: FastifyRequest): string {
  const { name } = request.params as { name: string };
  if (resourceName.problem(name) === undefined) return name;
  throw new PlatformError('not_found', `Nothing is named ${JSON.stringify(name.slice(0, 80))}.`);
}

export const ApiIfMatch = ApiHeader({
  name: 'If-Match',
  required: false,
  description: 'A uid in double quotes, as `ETag` gives it. If the resource has changed since, the answer is 412.',
});

export function ifMatchOf({ headers }: FastifyRequest): string[] | undefined {
  const given = headers['if-match'];
  if (given === undefined || given === '*') return undefined;
  return given.split(',').map((tag) => tag.trim().replace(/^(W\/)?"|"$/g, ''));
}
