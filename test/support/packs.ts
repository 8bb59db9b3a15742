import { expect } from '@jest/globals';
import { jsonLines, settled } from './api.js';
import { type Files, makeZip } from './archives.js';
import type { Platform } from './platform.js';
import { eventually } from './wait.mjs';

export interface VersionRef {
  name: string;
  uid: string;
}

/** A Node app with one uploaded package, so that it needs no build. It answers "hello". */
export const packedApp = (more: Exclude<Files, unknown[]> = {}) =>
  makeZip({
    'index.js': 'const word = require("dep"); module.exports = async () => word;',
    'node_modules/dep/index.js': 'module.exports = "hello";',
    ...more,
  });

/** The last line of a version's build log. */
export async function packLine(platform: Platform, { name, uid }: VersionRef): Promise<any> {
  return jsonLines((await platform.api('GET', `/v1/functions/${name}/build-logs?uid=${uid}`)).text).at(-1);
}

/** Waits until the pack of a version that has been called holds what its calls have used, and gives the log's line. */
export function untilPrepared(platform: Platform, version: VersionRef): Promise<any> {
  return eventually(async () => {
    const line = await packLine(platform, version);
    expect(line?.message).toMatch(/^Prepared a load pack: .* its first calls/);
    return line;
  });
}

/** Writes a version and waits until it has left `pending`. No instance of an earlier version serves its calls. */
export async function nextVersion(platform: Platform, name: string, fields: object = {}, query = '') {
  const { uid } = await platform.write('PATCH', `/v1/functions/${name}${query}`, fields);
  const { status, error } = await settled(platform, { name, uid });
  await platform.settle(await platform.api('GET', '/v1/functions?limit=1'));
  return { name, uid, status, error };
}
