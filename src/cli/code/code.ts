import { createHash, hash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import path from 'node:path';
import type { JsonObject } from '../../api/json.js';
import type { RuntimeName } from '../../api/runtimes/index.js';
import { badInput } from '../failure.js';
import { note, showStatus } from '../output/terminal.js';
import { tempPath } from '../temp-folder.js';
import { archiveFormat, headOf, listArchive } from './archive.js';
import { type DeployedFolder, IGNORE_FILE } from './folder.js';
import { runtimeOfFiles, runtimeOfShebang } from './infer.js';
import { type CodeOptions, selectFiles } from './selection.js';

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
  /** The function must have this workspace. */
  workspace?: string | undefined;
  /** If a folder is deployed, the app's own files are in this one. */
  appFolder?: string;
  /** These are the topmost paths that the upload of a folder lacks. */
  leftOut?: string[];
  runtime(): Promise<RuntimeName | undefined>;
}

/** Returns the settings that decide what is uploaded, from a function's fields and those that this deploy names. */
export function settingsForCode(fields: JsonObject, named = fields): Omit<CodeOptions, 'build' | 'leaveOut'> {
  const text = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  return {
    entrypoint: text(fields.entrypoint),
    buildCommand: text(fields.buildCommand),
    hasCommand: fields.command !== undefined,
    workspace: text(named.workspace) && path.posix.join(String(named.workspace), '.').replace(/\/$/, ''),
    lastWorkspace: text(fields.workspace),
  };
}

/** Returns what a deploy of this folder alone would upload, whatever monorepo it may lie in. */
export const deployedFolder = (root: string, options: CodeOptions): DeployedFolder =>
  selectFiles(root, { ...options, workspace: '.' }).folder;

type Upload = Pick<Code, 'file' | 'filename' | 'runtime' | 'workspace' | 'appFolder' | 'leftOut'>;

const MAX_NAMED = 15;
/** Nobody expects these to be deployed, so they are left out without a note. */
const UNREMARKABLE = /(^|\/)(\.git\/?|\.fissionignore|fission\.ya?ml|__pycache__\/|\.DS_Store)$/;
const reported = new Set<string>();

function noteOnce(text: string): void {
  if (!reported.has(text)) note(text, 'dim');
  reported.add(text);
}

function reportLeftOut(root: string, leftOut: string[]): void {
  const names = leftOut.filter((name) => !UNREMARKABLE.test(name));
  const more = names.length > MAX_NAMED ? `, and ${names.length - MAX_NAMED} more` : '';
  const text = `Left out of ${root}: ${names.slice(0, MAX_NAMED).join(', ')}${more}. A line "!NAME" in ${IGNORE_FILE} brings one back.`;
  if (names.length > 0) noteOnce(text);
}

async function packFolder(source: string, options: CodeOptions): Promise<Upload> {
  showStatus(`Packing ${source}`);
  const { root, workspace, folder, required } = selectFiles(source, options);
  const files = folder.files();
  const [first, ...others] = required.map((one) => path.posix.dirname(one));
  if (first !== undefined) {
    const names = new Intl.ListFormat('en-GB').format([first, ...others]);
    noteOnce(`Taking ${names} from the monorepo in ${path.resolve(root)}.`);
  }
  reportLeftOut(root, folder.leftOut);
  if (files.length === 0) throw badInput(`${root} holds no file to deploy.`, `Check the path, and ${IGNORE_FILE}.`);
  const missing = required.find((one) => !files.includes(one));
  if (missing !== undefined) {
    const advice = `Take it out of the ignore file that names it, or add "!${path.posix.dirname(missing)}/" to ${IGNORE_FILE}.`;
    throw badInput(`${path.join(root, missing)} is ignored, but ${source} needs that package.`, advice);
  }
  // Packing a folder again, as `fission dev` does, takes no more room.
  const file = tempPath(hash('sha256', JSON.stringify([source, options])));
  await (await import('./pack.js')).pack(root, files, file);
  return {
    ...{ file, workspace, appFolder: path.join(root, workspace ?? '.') },
    leftOut: [...folder.leftOut, ...folder.notNeeded],
    runtime: () => Promise.resolve(runtimeOfFiles(filesIn(workspace, files))),
  };
}

/** The member of a monorepo decides the language, and not the root. */
const filesIn = (workspace = '.', files: string[]): string[] =>
  workspace === '.'
    ? files
    : files.flatMap((file) => (file.startsWith(`${workspace}/`) ? file.slice(workspace.length + 1) : []));

function singleFile(file: string, { workspace: named, lastWorkspace }: CodeOptions): Upload {
  const format = archiveFormat(file);
  if (format) {
    const runtime = async (): Promise<RuntimeName | undefined> => {
      const files = await listArchive(file, format);
      return runtimeOfFiles(filesIn(named, files)) ?? runtimeOfFiles(files);
    };
    return { file, runtime, workspace: named ?? lastWorkspace };
  }
  if (named !== undefined) throw badInput(`${file} is a single file, so it has no workspace.`);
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
  const upload = stats.isDirectory() ? await packFolder(source, options) : singleFile(source, options);
  const checksum = createHash('sha256');
  let size = 0;
  for await (const chunk of createReadStream(upload.file) as AsyncIterable<Buffer>) {
    checksum.update(chunk);
    size += chunk.length;
  }
  return { ...upload, source, size, sha256: checksum.digest('hex'), build: options.build };
}
