import type { JsonObject } from '../../api/json.js';
import type { LogLine } from '../../api/protocol/observations.js';
import type { ResourceId } from '../../api/resources/identity.js';
import type { View } from '../../api/resources/kinds.js';
import type { Code } from '../code/code.js';
import { Failure } from '../failure.js';
import { type Difference, differences, writableFields } from '../fields.js';
import { shortUid } from '../output/format.js';
import { suggest } from '../output/suggest.js';
import { note, showStatus } from '../output/terminal.js';
import type { Api } from '../server/api.js';
import { obstacleShower } from '../server/pool-problem.js';
import { poll } from '../server/retry.js';
import { isUnderWay } from './canary.js';
import { hintFor } from './hints.js';
import { ORIGIN_LABEL } from './origin.js';
import { multipart } from './upload.js';

export type Version = View<'function'>;

/** This is longer than the server lets a build run. */
const LONGEST_WAIT_MS = 60 * 60_000;

interface VersionWrite {
  id: ResourceId;
  exists: boolean;
  fields: JsonObject;
  /** If no code is given, the live version's code is kept. */
  code: Code | undefined;
  verify: boolean;
  promote: boolean;
}

export const isLive = (version: Version | undefined): boolean =>
  version !== undefined && version.liveUid === version.metadata.uid;

/** Returns the uid of a version that is about to replace the live one: a canary's, or one that is being prepared. */
export async function successorOf(api: Api, id: ResourceId): Promise<string | undefined> {
  const [canaries, versions] = await Promise.all([api.all('canary'), api.versions('function', id)]);
  const onTrial = canaries.find((canary) => isUnderWay(canary) && canary.function.name === id.name);
  const later = versions.slice(versions.findIndex(isLive) + 1);
  return onTrial?.function.uid ?? later.findLast(({ status }) => status === 'pending')?.metadata.uid;
}

/** Returns what would change if these settings and this code replaced the version. */
export function versionDifferences(version: Version, fields: JsonObject, code: Code | undefined): Difference[] {
  const stored = { code: version.sha256, build: !version.skipBuild };
  const desired = code ? { code: code.sha256, build: code.build } : stored;
  const all = differences({ ...stored, ...writableFields('function', version) }, { ...desired, ...fields });
  return all.filter(({ field }) => field !== `metadata.labels.${ORIGIN_LABEL}`);
}

/** Writes a version, and waits until it has been built and has loaded. */
export async function writeVersion(api: Api, write: VersionWrite): Promise<Version> {
  const { id, fields, code } = write;
  const query = { verify: write.verify, promote: write.promote, build: code?.build };
  const request = code ? multipart(fields, code) : { json: fields };
  const { uid } = await api.write('function', write.exists ? id : undefined, { ...request, query });
  return whenReady(api, id, uid, code);
}

export async function whenReady(api: Api, id: ResourceId, uid: string, code?: Code): Promise<Version> {
  const shown = new Set<string>();
  const finishBuildLog = showBuildLog(api, id, uid, shown);
  const version = await waitWhilePending(api, id, uid).finally(finishBuildLog);
  if (version.status === 'ready') return version;
  const serving = version.liveUid && `Version ${shortUid(version.liveUid)} is still serving.`;
  throw new Failure('functionFailed', `${id.name} was not deployed.`, {
    // A failed build's error ends with the last lines of its log.
    details: version.error?.split('\n').filter((line) => !shown.has(line)),
    hint: [await hintFor(api, version, code).catch(() => undefined), serving].filter(Boolean).join('\n'),
  });
}

function waitWhilePending(api: Api, id: ResourceId, uid: string): Promise<Version> {
  const deadline = Date.now() + LONGEST_WAIT_MS;
  const showObstacle = obstacleShower(api);
  return poll(async () => {
    const version = await api.get('function', id, uid);
    if (version.status !== 'pending') return version;
    if (Date.now() > deadline) {
      const hint = `It goes on at the server; see ${suggest(`function versions ${id.name}`)}.`;
      throw new Failure('failed', `${id.name} is still not ready after an hour.`, { hint });
    }
    await showObstacle(version.environment);
    showStatus(`Preparing ${id.name}`);
    return undefined;
  });
}

/** Follows the build's log, if there is a build. The function that it returns stops, and shows what was missed. */
function showBuildLog(api: Api, id: ResourceId, uid: string, shown: Set<string>): () => Promise<void> {
  const following = new AbortController();
  let last: LogLine | undefined;
  const show = (line: LogLine): void => {
    last = line;
    for (const text of line.message.split('\n')) {
      // The platform's message about a failure repeats the builder's last lines.
      if (line.stream !== 'platform' || !shown.has(text)) note(`  ${text}`, 'dim');
      shown.add(text);
    }
  };
  const read = async (follow: boolean, take: (line: LogLine) => void): Promise<void> => {
    const signal = follow ? following.signal : undefined;
    try {
      for await (const line of api.logLines(id, 'build-logs', { query: { uid, follow }, signal })) take(line);
    } catch {
      // The log is a courtesy: the version's status decides.
    }
  };
  const followed = read(true, show);
  return async () => {
    following.abort();
    await followed;
    const kept: LogLine[] = [];
    await read(false, (line) => kept.push(line));
    const reached = kept.findLastIndex((line) => line.time === last?.time && line.message === last.message);
    for (const line of kept.slice(reached + 1)) show(line);
  };
}
