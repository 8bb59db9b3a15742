import { existsSync } from 'node:fs';
import path from 'node:path';
import type { View } from '../../api/resources/kinds.js';
import { isInPackages, stockRuntime } from '../../api/runtimes/index.js';
import type { Code } from '../code/code.js';
import { manifestIn } from '../code/entry-file.js';
import { IGNORE_FILE } from '../code/folder.js';
import type { Api } from '../server/api.js';

const MISSING_NODE_PACKAGE = /Cannot find (?:package|module) '((?:@[^/']+\/)?[\w-][^/']*)[^']*'/;
const MISSING_FILE =
  /ENOENT|[Nn]o such file|not found|does not exist|Cannot (find|read)|Could not (resolve|find)|Can't resolve/;

/** A lock file of uv or Poetry shows that pyproject.toml counts, even beside a requirements.txt. */
function pythonList(folder: string | undefined): string {
  const has = (file: string): boolean => folder !== undefined && existsSync(path.join(folder, file));
  const usesProject = has('pyproject.toml') && (!has('requirements.txt') || has('uv.lock') || has('poetry.lock'));
  return usesProject ? 'the dependencies in pyproject.toml' : 'requirements.txt';
}

function missingPackageHint({ error = '', skipBuild }: View<'function'>, code?: Code): string | undefined {
  const name = MISSING_NODE_PACKAGE.exec(error)?.[1];
  if (name === undefined && !error.includes('ModuleNotFoundError')) return undefined;
  if (skipBuild) return 'No package was installed, since the build is off; --build turns it on.';
  const folder = code?.appFolder;
  if (name !== undefined && folder !== undefined) {
    const { devDependencies = {} } = manifestIn(folder);
    if (name in devDependencies) {
      return `"${name}" is under devDependencies in package.json, and those are not deployed. Move it to dependencies.`;
    }
  }
  const list = name === undefined ? pythonList(folder) : 'the dependencies in package.json';
  return `If that is a package, add it to ${list}, and deploy the folder that holds that file.`;
}

/** Looks for a path that was left out among the lines that say that something is missing. */
function leftOutHint({ error = '', workspace }: View<'function'>, code?: Code): string | undefined {
  const lines = error.split('\n').filter((line) => MISSING_FILE.test(line));
  const words = lines.flatMap((line) => line.match(/[\w@./-]+/g) ?? []).filter((word) => /\/|\.\w/.test(word));
  const isNamed = (file: string): boolean => {
    const name = path.posix.relative(workspace ?? '.', file).replace(/^(\.\.\/)+/, '');
    return words.some(
      (word) =>
        !isInPackages(word) &&
        [`/${name}/`, `/${name.replace(/\.[cm]?[jt]s$/, '')}/`].some((part) => `/${word}/`.includes(part)),
    );
  };
  const file = code?.leftOut?.find(
    (one) => !isInPackages(one) && !/(^|\/)(dist|build|out|\.next)\/$/.test(one) && isNamed(one),
  );
  const where = workspace === undefined ? IGNORE_FILE : `the ${IGNORE_FILE} of the monorepo's root`;
  return file && `${file} was left out of the upload. If it is needed, add the line "!/${file}" to ${where}.`;
}

/** Tells what to do about the usual reasons why a version fails. */
export async function hintFor(api: Api, version: View<'function'>, code?: Code): Promise<string | undefined> {
  const environment = await api.find('environment', api.id('environment', version.environment.name));
  const runs = environment?.runtime ?? stockRuntime(environment?.runContainerImageUrl);
  const written = await code?.runtime();
  // A command may start a server in any language.
  if (runs && written && runs !== written && !version.command) {
    return `The code looks like ${written}, but its environment runs ${runs}. Change that, as with --env ${written}.`;
  }
  return missingPackageHint(version, code) ?? leftOutHint(version, code);
}
