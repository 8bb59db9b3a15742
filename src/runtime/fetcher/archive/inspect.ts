import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { CodeFormat, UnpackLimits } from '../../../api/protocol/internal.js';
import { BUILDERS, type RuntimeName } from '../../../api/runtimes/index.js';
import { encodingProblem, isOwnSource, MAX_SOURCE_BYTES } from './encoding.js';
import { collect } from './entry.js';
import { detectFormat, HEAD_BYTES } from './format.js';
import { type ArchiveFormat, walkArchive } from './walk.js';

export interface CodeInspection {
  format: CodeFormat;
  /** These runtimes' built-in builders have work to do. */
  buildsFor: RuntimeName[];
  /** This describes the first source file or manifest whose encoding cannot be read. */
  misencoded?: string | undefined;
}

/** A larger manifest is left for the builder to judge. */
const MAX_MANIFEST_BYTES = 1024 * 1024;
const MANIFESTS = BUILDERS.flatMap(({ manifests }) => Object.keys(manifests));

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
  const builders = BUILDERS.filter(({ compiles }) => compiles?.(filename ?? ''));
  return { format, buildsFor: builders.map(({ runtime }) => runtime), misencoded };
}

/** Does the slow part of `inspectCode`, which its caller may run on another thread. */
export async function inspectArchive(job: {
  file: string;
  format: ArchiveFormat;
  limits: UnpackLimits;
}): Promise<CodeInspection> {
  const { file, format, limits } = job;
  // No cold start needs the decoder, so it stays off the start-up path.
  const { decodeManifest, EncodingError } = await import('../../../api/text.js');
  const manifests = new Map<string, Buffer>();
  let misencoded: string | undefined;
  const { entries, top } = await walkArchive(file, format, limits, (entry) => {
    manifests.delete(entry.path);
    if (entry.type !== 'file') return undefined;
    if (entry.size <= MAX_SOURCE_BYTES && isOwnSource(entry.path)) {
      return collect((bytes) => (misencoded ??= encodingProblem(entry.path, bytes)));
    }
    // A manifest in a folder counts only if that folder holds everything, so few of those need to be kept.
    const [name, folder, deeper] = entry.path.split('/').reverse();
    const isManifest = deeper === undefined && MANIFESTS.includes(name ?? '');
    if (!isManifest || entry.size > MAX_MANIFEST_BYTES || (folder && manifests.size >= MANIFESTS.length))
      return undefined;
    return collect((bytes) => manifests.set(entry.path, bytes));
  });

  const prefix = top === undefined ? '' : `${top}/`;
  const files = [...entries.values()]
    .filter(({ type }) => type === 'file')
    .map(({ path }) => path.slice(prefix.length));
  const asksForBuild = ({ manifests: tests, packages }: (typeof BUILDERS)[number]): boolean =>
    Object.entries(tests).some(([name, needsBuild]) => {
      if (!entries.has(prefix + name)) return false;
      const hasPackages = packages !== undefined && entries.has(prefix + packages);
      const bytes = manifests.get(prefix + name);
      try {
        return bytes ? needsBuild(decodeManifest(bytes, name), hasPackages) : !hasPackages;
      } catch (error) {
        // The builder says what else is wrong with a manifest.
        if (error instanceof EncodingError && !hasPackages) misencoded ??= `${error.message} Save the file as UTF-8`;
        return !hasPackages;
      }
    });
  const builders = BUILDERS.filter(
    (builder) => asksForBuild(builder) || files.some((path) => builder.compiles?.(path)),
  );
  return { format, buildsFor: builders.map(({ runtime }) => runtime), misencoded };
}
