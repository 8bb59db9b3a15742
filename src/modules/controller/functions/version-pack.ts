import type { LogLine } from '../../../api/protocol/observations.js';
import { SMALL_FILE_BYTES } from '../uploads/small-files.js';
import type { FunctionVersion, PackState } from './function-version.js';

/** A small file is sent with the answer to a ticket, and is loaded as it is. */
export function isSmallFile({ resource, data }: FunctionVersion): boolean {
  return !data.builtWith && data.format === 'file' && resource.size < SMALL_FILE_BYTES;
}

export function withPack(version: FunctionVersion, pack?: PackState, file?: string): FunctionVersion {
  return { ...version, files: { ...version.files, pack: file }, data: { ...version.data, pack } };
}

/** Describes what an instance loads. A pack holds no variable, so versions that agree on this can have the same one. */
function loadOf({ resource, data }: FunctionVersion): string {
  const code = data.builtWith ? data.output?.sha256 : resource.sha256;
  return JSON.stringify([
    code ?? resource.metadata.uid,
    resource.entrypoint,
    resource.filename,
    resource.workspace,
    resource.command,
    data.followsStartScript,
    resource.environment.name,
  ]);
}

/** Gives a new version the pack of the one that it starts from if that suits it, and otherwise none. */
export function withPackOf(version: FunctionVersion, base: FunctionVersion | undefined): FunctionVersion {
  if (!base?.data.pack?.stored || loadOf(base) !== loadOf(version)) return withPack(version);
  return withPack(version, base.data.pack, base.files['pack']);
}

/** Makes the last line of a version's build log. */
export function packLogLine({ resource, data }: FunctionVersion): LogLine | undefined {
  const line = { stream: 'platform', instance: '', uid: resource.metadata.uid } as const;
  if (data.pack) {
    const { stored, note, time } = data.pack;
    return { ...line, time, message: `${stored ? 'Prepared a load pack' : 'There is no load pack'}: ${note}.` };
  }
  if (data.builtWith?.runtime !== 'node' || resource.status !== 'ready') return undefined;
  const message = 'There is no load pack yet: it is made when an instance has loaded this version.';
  return { ...line, time: new Date().toISOString(), message };
}
