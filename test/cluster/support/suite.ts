import { expect } from '@jest/globals';
import { type Platform, uniqueName, useSharedPlatform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { TestCluster } from './cluster.mjs';
import { Release } from './release.mjs';

/** Answers with its pod's name. */
export const WHERE = `module.exports = async () => require('node:os').hostname();`;

/** `eventually`, at a pace and with a patience that suit kubectl and pods. */
export const inTime = (check: () => unknown, timeoutMs = 100_000) => eventually(check, { intervalMs: 400, timeoutMs });

export const namesOf = (objects: any[]): string[] => objects.map(({ metadata }) => metadata.name).sort();

/** The release that the test runner installed. */
export function useRelease() {
  const cluster = TestCluster.fromEnv();
  return { cluster, release: new Release(cluster, 'fission'), platform: useSharedPlatform() };
}

/** Gives the `environment` field of a function. */
export async function createEnvironment(platform: Platform, fields: object = {}) {
  const body = { metadata: { name: uniqueName('env') }, runtime: 'node', pool: { min: 1, max: 1 }, ...fields };
  return { name: (await platform.write('POST', '/v1/environments', body)).name as string };
}

/** The body of a call that must succeed. */
export async function answer(platform: Platform, path: string, options = {}): Promise<string> {
  const { status, text } = await platform.call(path, options);
  expect({ status, text }).toMatchObject({ status: 200 });
  return text;
}

export async function logOf(platform: Platform, name: string, log = 'logs'): Promise<string> {
  const { text } = await platform.api('GET', `/v1/functions/${name}/${log}`);
  const lines = text.split('\n').filter(Boolean);
  return lines.map((line) => JSON.parse(line).message).join('\n');
}

/** Calls a path from a few clients while `action` runs. Gives the answers that came, and every failure. */
export async function underLoad(platform: Platform, path: string, action: () => Promise<unknown>) {
  const answers = new Set<string>();
  const failures: string[] = [];
  let running = true;
  const client = async () => {
    while (running) {
      await platform.call(path, { body: 'x', signal: AbortSignal.timeout(30_000) }).then(
        ({ status, text }) => (status === 200 ? answers.add(text) : failures.push(`${status} ${text}`)),
        (error) => failures.push(`${new Date().toISOString()} ${error}`),
      );
      await new Promise((resolve) => setTimeout(resolve, 25));
    }
  };
  const clients = Array.from({ length: 4 }, client);
  try {
    await action();
  } finally {
    running = false;
    await Promise.all(clients);
  }
  return { answers: [...answers], failures };
}
