// This file keeps the user's logins in their config folder.
import envPaths from 'env-paths';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isJsonObject } from '../../api/json.js';
import { type Credential, isTokenText } from '../../api/login/credential.js';
import { resourceName } from '../../api/validation/names.js';
import { badInput } from '../failure.js';
import { readText } from '../input/text-file.js';
import { withLock } from './lock.js';

export interface SavedLogin {
  /** Commands work in this namespace unless they name one. */
  namespace?: string;
  /** A server that asks for no token has none. */
  credential?: Credential;
}

export interface Logins {
  /** Commands go to this server unless they name one. */
  current?: string;
  servers: Record<string, SavedLogin>;
}

export const loginFile = (): string =>
  path.join(process.env.FISSION_CONFIG_DIR?.trim() || envPaths('fission-ts', { suffix: '' }).config, 'logins.json');

function isLogin(login: unknown): boolean {
  if (!isJsonObject(login)) return false;
  const { namespace, credential } = login;
  if (namespace !== undefined && resourceName.problem(namespace) !== undefined) return false;
  if (credential === undefined) return true;
  return isJsonObject(credential) && typeof credential.token === 'string' && isTokenText(credential.token);
}

const isLogins = (value: unknown): value is Logins =>
  isJsonObject(value) &&
  (value.current === undefined || typeof value.current === 'string') &&
  isJsonObject(value.servers) &&
  Object.values(value.servers).every(isLogin);

export function readLogins(): Logins {
  const file = loginFile();
  const text = existsSync(file) ? readText(file) : '';
  if (text.trim() === '') return { servers: {} };
  const hint = 'Mend it, or delete it and run "fission login" again.';
  let logins: unknown;
  try {
    logins = JSON.parse(text);
  } catch {
    // The parser's own message would quote the file, and with it a token.
    throw badInput(`${file} is not valid JSON.`, hint);
  }
  if (!isLogins(logins)) throw badInput(`${file} does not hold logins as "fission login" writes them.`, hint);
  return logins;
}

function writeLogins(file: string, logins: Logins): void {
  const partial = `${file}.${randomUUID()}`;
  try {
    writeFileSync(partial, `${JSON.stringify(logins, null, 2)}\n`, { mode: 0o600, flag: 'wx', flush: true });
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** Lets one command at a time change the logins, since a provider ends a login whose refresh token is used twice. */
export function changeLogins<T>(change: (logins: Logins) => T | Promise<T>): Promise<T> {
  const file = loginFile();
  mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  return withLock(`${file}.lock`, async () => {
    const logins = readLogins();
    const result = await change(logins);
    writeLogins(file, logins);
    return result;
  });
}
