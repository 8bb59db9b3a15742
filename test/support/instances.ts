import { afterAll } from '@jest/globals';
import { Platform, uniqueName, useSharedPlatform } from './platform.js';
import { eventually } from './wait.mjs';

/**
 * A function that says which instance it is, and how many calls that has had at once. Its query can ask it to
 * take `ms`, to `spin` for ever, or to `exit` after answering.
 */
export const WITNESS = `
const instance = require('node:crypto').randomUUID();
let running = 0, most = 0;
module.exports = async ({ request: { query } }) => {
  most = Math.max(most, ++running);
  while (query.spin);
  if (query.ms) await new Promise((resolve) => setTimeout(resolve, Number(query.ms)));
  if (query.exit) setTimeout(() => process.exit(3), 50);
  running--;
  return { instance, most, value: process.env.VALUE };
};`;

/** The shared installation, for tests that mostly wait and so run side by side: it is cleaned up only at the end. */
export function useSharedPlatformConcurrently(): Platform {
  const platform = new Platform(useSharedPlatform().target);
  afterAll(() => platform.cleanUp());
  return platform;
}

/** An environment whose pool no other test touches. */
export async function ownEnvironment(platform: Platform, fields: object = {}) {
  const name = uniqueName('env');
  const environment = { metadata: { name }, runtime: 'node', pool: { min: 1, max: 4 }, ...fields };
  await platform.write('POST', '/v1/environments', environment);
  return { name };
}

export const poolOf = async (platform: Platform, name: string) =>
  (await platform.api('GET', `/v1/environments/${name}/pool`)).json;

export const untilInstances = (platform: Platform, name: string, count: number) =>
  eventually(async () => {
    const instances = await platform.instances(name);
    return instances.length === count && instances.every(({ state }) => state === 'serving') && instances;
  });

export async function logOf(platform: Platform, name: string, query = ''): Promise<any[]> {
  const { status, text } = await platform.api('GET', `/v1/functions/${name}/logs${query}`);
  if (status !== 200) throw new Error(`The log answered ${status}: ${text}`);
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** Waits for a line that matches. */
export const logLine = (platform: Platform, name: string, pattern: RegExp) =>
  eventually(async () => (await logOf(platform, name)).find(({ message }) => pattern.test(message)) ?? false);
