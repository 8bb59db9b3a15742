import { type Command, InvalidArgumentError, Option } from 'commander';
import { type JsonObject, mergePatch } from '../../api/json.js';
import { seconds } from './parsers.js';

interface Rate {
  requests: number;
  perSeconds: number;
}

interface GuardFlags {
  apiKeys?: string;
  jwtIssuer?: string;
  jwtAudience?: string;
  jwksUrl?: string;
  auth: boolean;
  rateLimit?: Rate | false;
  rateLimitBy?: string;
}

function rate(text: string): Rate {
  const [, requests, amount, unit = ''] = /^(\d+)\/(?=.)(\d*\.?\d+)?([smhd])?$/.exec(text) ?? [];
  if (requests === undefined) throw new InvalidArgumentError('It must be calls in a period, such as 10/s or 100/5m.');
  return { requests: Number(requests), perSeconds: seconds((amount ?? '1') + unit) };
}

export function guardOptions(): Option[] {
  return [
    new Option('--api-keys <secret>', "take only calls whose X-Api-Key is one of this secret's values"),
    new Option('--jwt-issuer <url>', 'take only calls with a bearer token of this issuer'),
    new Option('--jwt-audience <text>', 'the audience that such a token must name'),
    new Option('--jwks-url <url>', "the issuer's signing keys (default: found by discovery)"),
    new Option('--no-auth', 'remove the keys and tokens that these flags do not name'),
    new Option('--rate-limit <calls/period>', 'refuse calls past this rate, such as 100/1m').argParser(rate),
    new Option('--rate-limit-by <key>', 'whose calls count together (default: ip)').choices(['ip', 'subject', 'route']),
    new Option('--no-rate-limit', 'remove the rate limit'),
  ].map((option) => option.helpGroup('Guards:'));
}

const isEmpty = (patch: JsonObject): boolean => Object.values(patch).every((value) => value === undefined);

function authPatch({ apiKeys, jwtIssuer, jwtAudience, jwksUrl, auth }: GuardFlags): JsonObject | null | undefined {
  const jwt = { issuer: jwtIssuer, audience: jwtAudience, jwksUrl: jwksUrl === '' ? null : jwksUrl };
  const unnamed = auth ? undefined : null;
  if (apiKeys === undefined && isEmpty(jwt)) return unnamed;
  return { apiKeys: apiKeys === undefined ? unnamed : { secret: apiKeys }, jwt: isEmpty(jwt) ? unnamed : jwt };
}

/** Returns what the flags say as a merge patch, so a guard that they do not name stays. */
export function guardPatchOf(command: Command): JsonObject {
  const flags = command.opts<GuardFlags>();
  const limit = mergePatch(flags.rateLimit, { by: flags.rateLimitBy });
  return { auth: authPatch(flags), rateLimit: flags.rateLimit === false ? null : isEmpty(limit) ? undefined : limit };
}
