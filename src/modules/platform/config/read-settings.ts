import { parseArgs } from 'node:util';
import { messageOf } from '../../../api/errors.js';
import { StartupError } from '../startup-error.js';
import { credentialProblems } from './check-credentials.js';
import { ROLES, type Settings } from './config.js';
import { flagName, type Flags, OPTIONS, variableName } from './options/index.js';

const KEYS = new Map(Object.keys(OPTIONS).map((key) => [flagName(key), key]));

/** Validates the command line and the variables, and lists every bad value in one error. A flag wins over its variable. */
export function readSettings(args: string[], variables: NodeJS.ProcessEnv): Settings {
  const problems: string[] = [];
  const { given, named } = readArguments(args, problems);

  const values: Record<string, unknown> = {};
  for (const [key, { parse, fallback }] of Object.entries(OPTIONS)) {
    const variable = variables[variableName(key)]?.trim();
    const value = given.get(key) ?? (variable === '' ? undefined : variable) ?? fallback;
    try {
      values[key] = value === undefined ? undefined : parse(value);
    } catch (error) {
      problems.push(`${given.has(key) ? `--${flagName(key)}` : variableName(key)} ${messageOf(error)}`);
    }
  }

  const settings = { ...(values as Flags), roles: ROLES.filter((role) => named.length === 0 || named.includes(role)) };
  problems.push(...credentialProblems(settings, (key) => !(key in values) || values[key] !== undefined));
  if (problems.length > 0) throw new StartupError(problems.join('; '));
  return settings;
}

/** Uses Node's own parser. commander stops at the first problem, and takes milliseconds of each start to load. */
function readArguments(args: string[], problems: string[]): { given: Map<string, string>; named: string[] } {
  const options = Object.fromEntries([...KEYS.keys()].map((flag) => [flag, { type: 'string' as const }]));
  const { tokens } = parseArgs({ args, options, strict: false, allowPositionals: true, tokens: true });
  const given = new Map<string, string>();
  const named: string[] = [];
  let afterUnknown = false;
  for (const token of tokens) {
    if (token.kind === 'option') {
      const key = KEYS.get(token.name);
      if (key === undefined) problems.push(`unknown flag ${token.rawName} (see --help)`);
      else if (!token.value || (!token.inlineValue && token.value.startsWith('--')))
        problems.push(`${token.rawName} needs a value`);
      else given.set(key, token.value);
      afterUnknown = key === undefined;
    } else if (token.kind === 'positional') {
      if (ROLES.some((role) => role === token.value)) named.push(token.value);
      else if (!afterUnknown) problems.push(`unknown role "${token.value}" (the roles are ${ROLES.join(', ')})`);
      afterUnknown = false;
    }
  }
  return { given, named };
}
