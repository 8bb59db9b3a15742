import { afterEach, expect } from '@jest/globals';
import { pino } from 'pino';
import { readSettings } from '../../../src/modules/platform/config/read-settings.js';
import { openFileStore } from '../../../src/modules/storage/files/open.js';
import type { Commit, KeyValueDriver } from '../../../src/modules/storage/key-value/key-value-driver.js';
import { openKeyValueDriver } from '../../../src/modules/storage/key-value/open.js';
import { makeTempFolder, removeFolder } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';

export type Flags = Record<string, string>;

export const toArgs = (flags: Flags) => Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);

const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export const afterTest = (cleanUp: () => unknown) => void cleanUps.push(cleanUp);

export function tempFolder(): string {
  const folder = makeTempFolder();
  afterTest(() => removeFolder(folder));
  return folder;
}

const starter =
  <T extends { start(): Promise<void>; stop(): Promise<void> }>(open: (config: any, log: any) => Promise<T>) =>
  async (flags: Flags, { start = true } = {}): Promise<T> => {
    const driver = await open(readSettings(toArgs(flags), {}), pino({ level: 'silent' }));
    afterTest(() => driver.stop());
    if (start) await driver.start();
    return driver;
  };

/** These choose the driver by its flags, as the bundle does, and stop it after the test. */
export const startKeyValue = starter(openKeyValueDriver);
export const startFiles = starter(openFileStore);

export const put = (key: string, value: string | Buffer = key) => ({ put: key, value: Buffer.from(value) });

export const write = async (driver: KeyValueDriver, key: string, value?: string | Buffer) =>
  (await driver.commit([], [put(key, value)]))!;

/** Reads a watch in the background. */
export function follow(driver: KeyValueDriver, prefix: string, after: number) {
  const controller = new AbortController();
  const commits: Commit[] = [];
  const ended = (async () => {
    for await (const commit of driver.watch(prefix, after, controller.signal)) commits.push(commit);
  })().catch((error) => error);
  afterTest(() => controller.abort());
  return {
    commits,
    /** Gives the watch's error, if it had one. */
    ended,
    abort: () => controller.abort(),
    async expectRevisions(revisions: number[]) {
      await eventually(() => (commits.at(-1)?.revision ?? 0) >= revisions.at(-1)!, { intervalMs: 10 });
      expect(commits.map(({ revision }) => revision)).toEqual(revisions);
    },
  };
}

export const startupError = (message: RegExp) => ({ name: 'StartupError', message: expect.stringMatching(message) });

export const UNAVAILABLE = { code: 'store_unavailable' };
