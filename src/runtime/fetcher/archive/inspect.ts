import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { CodeFormat, UnpackLimits } from '../../../api/protocol/internal.js';
import type { RuntimeName } from '../../../api/resources/defaults.js';
import { hasDependencies, isTypeScriptSource, listsRequirements, parseManifest } from '../../../api/project.js';
import { encodingProblem, isOwnSource, MAX_SOURCE_BYTES } from './encoding.js';
import { collect } from './entry.js';
import { detectFormat, HEAD_BYTES } from './format.js';
import { type ArchiveFormat, walkArchive } from './walk.js';

export interface CodeInspection {
  format: CodeFormat;
  /** The runtimes whose built-in builder has work to do. */
  buildsFor: RuntimeName[];
  /** About the first source file that is not UTF-8. */
  misencoded?: string | undefined;
}

const MANIFEST = /^([^/]+\/)?(package\.json|requirements\.txt)$/;
/** A larger manifest is left for the builder to judge. */
const MAX_MANIFEST_BYTES = 1024 * 1024;

/** Tells what uploaded code is, and refuses an archive that an instance would refuse to unpack. */
export async function inspectCode(
  file: string,
  filename: string | undefined,
  readArchive: (format: ArchiveFormat) => Promise<CodeInspection>,
): Promise<CodeInspection> {
  const format = detectFormat(await buffer(createReadStream(file, { end: HEAD_BYTES - 1 })), filename);
  if (format !== 'file') return readArchive(format);
  const mayBeSource = !filename?.includes('.') || isOwnSource(filename);
  const bytes = mayBeSource ? await buffer(createReadStream(file, { end: MAX_SOURCE_BYTES })) : undefined;
  const misencoded = bytes && bytes.length <= MAX_SOURCE_BYTES ? encodingProblem(filename, bytes) : undefined;
  return { format, buildsFor: isTypeScriptSource(filename ?? '') ? ['node'] : [], misencoded };
}

/** The slow part of `inspectCode`, which its caller may run on another thread. */
export async function inspectArchive(job: {
  file: string;
  format: ArchiveFormat;
  limits: UnpackLimits;
}): Promise<CodeInspection> {
  const { file, format, limits } = job;
  const withoutWork = new Set<string>();
  let misencoded: string | undefined;
  const { entries, top } = await walkArchive(file, format, limits, (entry) => {
    withoutWork.delete(entry.path);
    if (entry.type === 'file' && entry.size <= MAX_SOURCE_BYTES && isOwnSource(entry.path)) {
      return collect((bytes) => (misencoded ??= encodingProblem(entry.path, bytes)));
    }
    if (entry.type !== 'file' || !MANIFEST.test(entry.path) || entry.size > MAX_MANIFEST_BYTES) return undefined;
    return collect((bytes) => {
      if (!asksForPackages(entry.path, bytes)) withoutWork.add(entry.path);
    });
  });

  const prefix = top === undefined ? '' : `${top}/`;
  const needs = (manifest: string, installed: string): boolean =>
    entries.has(prefix + manifest) && !withoutWork.has(prefix + manifest) && !entries.has(prefix + installed);
  const hasTypeScript = [...entries.values()].some(
    (entry) => entry.type === 'file' && isTypeScriptSource(entry.path.slice(prefix.length)),
  );
  const buildsFor: RuntimeName[] = [];
  if (hasTypeScript || needs('package.json', 'node_modules')) buildsFor.push('node');
  if (needs('requirements.txt', '.packages')) buildsFor.push('python');
  return { format, buildsFor, misencoded };
}

function asksForPackages(path: string, bytes: Buffer): boolean {
  if (path.endsWith('.txt')) return listsRequirements(bytes);
  try {
    return hasDependencies(parseManifest(bytes));
  } catch {
    // The builder says what is wrong with it.
    return true;
  }
}
