import { createHash, hash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { BUILDERS, type RuntimeName } from '../../api/runtimes/index.js';
import { decodeManifest } from '../../api/text.js';
import { badInput } from '../failure.js';
import { note, showStatus } from '../output/terminal.js';
import { tempPath } from '../temp-folder.js';
import { archiveFormat, headOf, listArchive } from './archive.js';
import { DeployedFolder, IGNORE_FILE } from './folder.js';
import { runtimeOfFiles, runtimeOfShebang } from './infer.js';

/** This is what gets uploaded for a file, a folder or an archive. */
export interface Code {
  /** Messages show the path as the user wrote it. */
  source: string;
  file: string;
  size: number;
  sha256: string;
  /** A folder or an archive has no filename. */
  filename?: string;
  build: boolean;
  runtime(): Promise<RuntimeName | undefined>;
}

export interface CodeOptions {
  build: boolean;
  leaveOut: string[];
  entrypoint?: string | undefined;
}

function isReinstalled(root: string, { manifests, replacesPackages }: (typeof BUILDERS)[number]): boolean {
  try {
    const read = (name: string): string => decodeManifest(readFileSync(path.join(root, name)), name);
    return Object.keys(manifests).some((name) => existsSync(path.join(root, name)) && replacesPackages?.(read(name)));
  } catch (error) {
    // The server says what is wrong with a broken manifest.
    return error instanceof SyntaxError;
  }
}

export function deployedFolder(root: string, { build, ...selection }: CodeOptions): DeployedFolder {
  const reinstalled = BUILDERS.filter((builder) => build && isReinstalled(root, builder));
  return new DeployedFolder(root, { reinstalled: reinstalled.flatMap(({ packages }) => packages ?? []), ...selection });
}

type Upload = Pick<Code, 'file' | 'filename' | 'runtime'>;

const MAX_NAMED = 15;
/** Nobody expects these to be deployed, so they are left out without a note. */
const UNREMARKABLE = /(^|\/)(\.git\/?|\.fissionignore|fission\.ya?ml|__pycache__\/|\.DS_Store)$/;
const reported = new Set<string>();

function reportLeftOut(root: string, leftOut: string[]): void {
  const names = leftOut.filter((name) => !UNREMARKABLE.test(name));
  const more = names.length > MAX_NAMED ? `, and ${names.length - MAX_NAMED} more` : '';
  const text = `Left out of ${root}: ${names.slice(0, MAX_NAMED).join(', ')}${more}. A line "!NAME" in ${IGNORE_FILE} brings one back.`;
  if (names.length > 0 && !reported.has(text)) note(text, 'dim');
  reported.add(text);
}

async function packFolder(root: string, options: CodeOptions): Promise<Upload> {
  showStatus(`Packing ${root}`);
  const folder = deployedFolder(root, options);
  const files = folder.files();
  reportLeftOut(root, folder.leftOut);
  if (files.length === 0) throw badInput(`${root} holds no file to deploy.`, `Check the path, and ${IGNORE_FILE}.`);
  // Packing a folder again, as `fission dev` does, takes no more room.
  const file = tempPath(hash('sha256', JSON.stringify([root, options])));
  await (await import('./pack.js')).pack(root, files, file);
  return { file, runtime: () => Promise.resolve(runtimeOfFiles(files)) };
}

function singleFile(file: string): Upload {
  const format = archiveFormat(file);
  if (format) return { file, runtime: async () => runtimeOfFiles(await listArchive(file, format)) };
  if (/\.(zip|tgz|gz|tar|bz2|xz|7z|rar)$/i.test(file)) {
    throw badInput(`${file} is neither a zip nor a tar.gz archive.`, 'Deploy the folder itself.');
  }
  const filename = path.basename(file);
  return {
    file,
    filename,
    runtime: () => Promise.resolve(runtimeOfFiles([filename]) ?? runtimeOfShebang(headOf(file))),
  };
}

export async function readCode(source: string, options: CodeOptions): Promise<Code> {
  const stats = statSync(source);
  if (!stats.isDirectory() && !stats.isFile()) throw badInput(`${source} is neither a file nor a folder.`);
  if (stats.isFile() && stats.size === 0) throw badInput(`${source} is empty.`);
  const upload = stats.isDirectory() ? await packFolder(source, options) : singleFile(source);
  const checksum = createHash('sha256');
  let size = 0;
  for await (const chunk of createReadStream(upload.file) as AsyncIterable<Buffer>) {
    checksum.update(chunk);
    size += chunk.length;
  }
  return { ...upload, source, size, sha256: checksum.digest('hex'), build: options.build };
}
