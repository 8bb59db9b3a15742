// Packages are no resources here, so this file turns one into the code of a function that uses it.
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ALL_RUNTIMES } from '../../api/runtimes/index.js';
import { archiveFormat, listArchive } from '../code/archive.js';
import { deployedFolder } from '../code/code.js';
import { IGNORE_FILE } from '../code/folder.js';
import { withSlashes } from '../code/git.js';
import { Failure } from '../failure.js';
import { ownCommand } from './build-script.js';
import { type Conversion, LeftOut } from './conversion.js';
import { download, isWebAddress, shownAddress } from './download.js';
import type { Fields } from './fields.js';
import { isFolder } from './globs.js';
import { DEFAULT_NAMESPACE, type Spec } from './specs.js';
import { findUpload, type Found, type Wanted } from './uploads.js';

const UPLOAD_PREFIX = 'archive://';
/** A function does not miss these, or its build makes them again. */
const UNMISSED = /(^|\/)(\.git|\.fissionignore|fission\.ya?ml|__pycache__|\.DS_Store|node_modules|\.venv)\/?$/;

export interface PackageCode extends Found {
  build: boolean;
  /** The package builds with this in place of its environment's command. */
  buildCommand: string;
  /** The code holds files with these names. */
  files: string[];
}

function saveLiteral(archive: Fields, { scratch }: Wanted, runtime: string | undefined): string {
  const literal = archive.text('literal').replace(/\s/g, '');
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(literal))
    throw new LeftOut(`${archive.path}.literal of its package is not base64.`);
  const bytes = Buffer.from(literal, 'base64');
  const extension = ALL_RUNTIMES.find(({ name }) => name === runtime)?.extensions[0];
  const name = bytes.toString('latin1', 0, 4) === 'PK\x03\x04' ? 'code.zip' : extension ? `main.${extension}` : 'code';
  mkdirSync(scratch, { recursive: true });
  writeFileSync(path.join(scratch, name), bytes);
  return path.join(scratch, name);
}

async function findArchive(conversion: Conversion, archive: Fields, wanted: Wanted, runtime?: string): Promise<Found> {
  const { entrypoint, scratch } = wanted;
  const [url, checksum] = [archive.text('url'), archive.at('checksum').text('sum')];
  archive.skip('type', 'checksum');
  if (url.startsWith(UPLOAD_PREFIX)) {
    const name = url.slice(UPLOAD_PREFIX.length);
    const upload = conversion.find({ kind: 'ArchiveUploadSpec', namespace: DEFAULT_NAMESPACE, name });
    if (!upload) throw new LeftOut(`the specs have no ArchiveUploadSpec called ${name}.`);
    conversion.carried.add(upload);
    return findUpload(conversion, upload, wanted);
  }
  if (archive.has('literal'))
    return { source: saveLiteral(archive, wanted, runtime), entrypoint, madeFrom: "its package's literal" };
  if (archive.has('oci')) throw new LeftOut('its code is in an OCI image, and code here is a file, folder or archive.');
  if (!isWebAddress(url)) throw new LeftOut('its package has no archive that can be read.');
  return { source: await download(url, scratch, checksum), entrypoint, madeFrom: `a download of ${shownAddress(url)}` };
}

async function filesOf(conversion: Conversion, user: Spec, found: Found, build: boolean): Promise<string[]> {
  const { source, entrypoint } = found;
  if (!isFolder(source)) {
    if (statSync(source).size === 0) throw new LeftOut(`its code, ${path.basename(source)}, is empty.`);
    const format = archiveFormat(source);
    return format ? listArchive(source, format) : [path.basename(source)];
  }
  const folder = deployedFolder(source, { build, entrypoint, leaveOut: [] });
  const files = folder.files();
  if (files.length === 0) throw new LeftOut('its archive holds no file to deploy.');
  const missed = folder.leftOut.filter((name) => !UNMISSED.test(withSlashes(name))).join(', ');
  if (missed) conversion.note(user, `a deploy leaves out ${missed}. A line "!NAME" in ${IGNORE_FILE} brings one back.`);
  return files;
}

/** Finds the code of a function. A package that has both archives is built from its source, as in Fission. */
export async function codeOf(
  conversion: Conversion,
  user: Spec,
  scratch: string,
  runtime?: string,
): Promise<PackageCode> {
  const reference = user.fields.at('spec').at('package');
  const named = conversion.target('Package', reference.at('packageref'), user);
  reference.at('packageref').skip('resourceversion');
  const spec = conversion.find(named);
  if (!spec) throw new LeftOut(`its package ${named.name} is not among the specs.`);
  conversion.carried.add(spec);
  const fields = spec.fields.at('spec');
  const build = ['url', 'literal', 'oci'].some((name) => fields.at('source').has(name));
  // The function names its environment itself.
  fields.skip('environment', build ? 'deployment' : 'source');
  const buildCommand = ownCommand(fields.text('buildcmd'));
  try {
    const wanted = { scratch, build, entrypoint: reference.text('functionName') };
    const found = await findArchive(conversion, fields.at(build ? 'source' : 'deployment'), wanted, runtime);
    return { ...found, build, buildCommand, files: await filesOf(conversion, user, found, build) };
  } catch (error) {
    throw error instanceof Failure ? new LeftOut(`${error.message} ${error.advice.hint ?? ''}`.trim()) : error;
  }
}
