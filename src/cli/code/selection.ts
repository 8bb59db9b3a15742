// This file decides which tree a deploy of a folder uploads, and what a build will make anew in it.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { BUILDERS } from '../../api/runtimes/index.js';
import { namedFiles } from '../../api/runtimes/node-entry.js';
import { scriptOf } from '../../api/runtimes/node-project.js';
import { readStartScript } from '../../api/runtimes/node-start-script.js';
import { isFolder, memberFolders } from '../../api/runtimes/node-workspaces.js';
import { decodeManifest } from '../../api/text.js';
import { badInput } from '../failure.js';
import { entryFiles, manifestIn } from './entry-file.js';
import { DeployedFolder } from './folder.js';
import { GO_MOD, goNeedsOf, goRootAround } from './go-workspace.js';
import { isMonorepo, monorepoAround, needsOf } from './monorepo.js';
import { PYPROJECT, uvMembers, uvNeedsOf } from './uv-workspace.js';

/** These stand in for node_modules in a project that uses Yarn's Plug'n'Play. */
const YARN_STATE = ['/.pnp.*', '/.yarn/unplugged', '/.yarn/install-state.gz'];
/** These are never source, even where no .gitignore says so. */
const BUILD_OUTPUT = ['.next/', '.turbo/', '*.tsbuildinfo'];

export interface CodeOptions {
  build: boolean;
  leaveOut: string[];
  entrypoint?: string | undefined;
  buildCommand?: string | undefined;
  hasCommand?: boolean;
  /** This deploy names this workspace. */
  workspace?: string | undefined;
  /** The function has this workspace so far, which holds as long as the code has such a folder. */
  lastWorkspace?: string | undefined;
}

export interface Selected {
  /** This folder is the top of the upload. */
  root: string;
  workspace: string | undefined;
  folder: DeployedFolder;
  /** The upload is of no use without these files. */
  required: string[];
}

function isReinstalled(root: string, { manifests, replacesPackages }: (typeof BUILDERS)[number]): boolean {
  const [name = ''] = Object.keys(manifests);
  try {
    return replacesPackages?.(decodeManifest(readFileSync(path.join(root, name)), name)) ?? false;
  } catch (error) {
    // The server says what is wrong with a broken manifest.
    return error instanceof SyntaxError;
  }
}

function hasOwnBuild(folder: string): boolean {
  const manifest = manifestIn(folder);
  return scriptOf(manifest, 'build') !== undefined || Boolean(readStartScript(manifest)?.builds.length);
}

/** Tells whether a monorepo's root has nothing of its own to run. Its `start` often only starts all the members. */
function isBare(root: string, { entrypoint, hasCommand }: CodeOptions): boolean {
  if (entrypoint || hasCommand) return false;
  const manifest = manifestIn(root);
  const program = readStartScript(manifest)?.steps.at(-1)?.words[0];
  if (program !== undefined) return /^(turbo|lerna|nx|pnpm|yarn|concurrently|npm-run-all|run-p)$/.test(program);
  // `npm init` names an index.js that nobody writes.
  const isBuilt = hasOwnBuild(root) && namedFiles(manifest).some((file) => file !== 'index.js');
  return !isBuilt && entryFiles(root).length === 0 && !existsSync(path.join(root, 'src/index.ts'));
}

function memberAdvice(source: string): string {
  const members = memberFolders(source);
  const example = path.join(source, members[0] ?? '');
  return `Its members are ${members.join(', ')}. Deploy one by its folder, such as ${example}, or name it with --workspace.`;
}

/** Returns the top of the upload, and the folder in it that the function runs in. */
function locate(source: string, options: CodeOptions): { root: string; workspace?: string | undefined } {
  const { workspace, lastWorkspace, build } = options;
  const has = (folder: string): boolean => isFolder(path.join(source, folder));
  if ((workspace ?? lastWorkspace) === '.') return { root: source, workspace: '.' };
  const around = build ? (monorepoAround(source) ?? goRootAround(source)) : undefined;
  if (around && (workspace === undefined || workspace === around.workspace)) return around;
  const named = workspace ?? (lastWorkspace !== undefined && has(lastWorkspace) ? lastWorkspace : undefined);
  const isRoot = isMonorepo(source);
  if (named === undefined) {
    if (!isRoot || !isBare(source, options)) return { root: source };
    throw badInput(`${source} is the root of a monorepo, and has no app of its own.`, memberAdvice(source));
  }
  if (!has(named)) {
    throw badInput(`The workspace "${named}" is no folder in ${source}.`, isRoot ? memberAdvice(source) : undefined);
  }
  const isListed =
    (isRoot && memberFolders(source).includes(named)) ||
    uvMembers(source).includes(named) ||
    existsSync(path.join(source, named, GO_MOD));
  if (build && !isListed && existsSync(path.join(source, named, 'package.json'))) {
    const advice = `List it under "workspaces" or in pnpm-workspace.yaml, or deploy ${path.join(source, named)} by itself.`;
    throw badInput(`The workspace "${named}" is not a member of a monorepo in ${source}.`, advice);
  }
  return { root: source, workspace: named };
}

/** Selects for a member of a uv or Go workspace, in which each package has this `manifest`. */
function selectMember(root: string, app: string, manifest: string, { leaveOut, entrypoint }: CodeOptions): Selected {
  const { packages, ...needs } = (manifest === GO_MOD ? goNeedsOf : uvNeedsOf)(root, app);
  const entries = entryFiles(path.join(root, app), entrypoint).map((file) => path.posix.join(app, file));
  const folder = new DeployedFolder(root, { app, remade: [], leaveOut, entries, needs });
  return { root, workspace: app, folder, required: packages.map((one) => path.posix.join(one, manifest)) };
}

function select(source: string, options: CodeOptions): Selected {
  const { build, leaveOut, entrypoint, buildCommand } = options;
  const { root, workspace } = locate(source, options);
  const app = workspace ?? '.';
  if (build && app !== '.' && uvMembers(root).includes(app)) return selectMember(root, app, PYPROJECT, options);
  if (build && app !== '.' && existsSync(path.join(root, app, GO_MOD))) return selectMember(root, app, GO_MOD, options);
  const members = build && isMonorepo(root) ? memberFolders(root) : [];
  const needs = members.includes(app) ? needsOf(root, app, buildCommand) : undefined;
  const packages = needs?.packages.map(({ folder }) => folder) ?? [app, ...members];

  const installs = BUILDERS.filter(
    (builder) => build && (isReinstalled(root, builder) || (builder.runtime === 'node' && members.length > 0)),
  );
  const reinstalled = installs.flatMap(({ packages: folder }) => folder ?? []);
  const remade = reinstalled.includes('node_modules') ? [...reinstalled, ...YARN_STATE] : reinstalled;
  const probe = new DeployedFolder(root, { app, remade, leaveOut, entries: [] });
  // Packages that are uploaded with the code stand for a build that has been done.
  const isPrebuilt =
    reinstalled.length > 0 && existsSync(path.join(root, 'node_modules')) && !probe.ignores('node_modules', true);
  const isRebuilt = (folder: string): boolean =>
    build && ((folder === app && buildCommand !== undefined) || (!isPrebuilt && hasOwnBuild(path.join(root, folder))));
  const entries = packages
    .filter((folder) => !isRebuilt(folder))
    .flatMap((folder) =>
      entryFiles(path.join(root, folder), folder === app ? entrypoint : '').map((file) =>
        path.posix.join(folder, file),
      ),
    );
  const output = isRebuilt(app) && !isPrebuilt ? BUILD_OUTPUT : [];
  const folder = new DeployedFolder(root, { app, remade: [...remade, ...output], leaveOut, entries, needs });
  return { root, workspace, folder, required: needs ? packages.map((one) => `${one}/package.json`) : [] };
}

export function selectFiles(source: string, options: CodeOptions): Selected {
  try {
    return select(source, options);
  } catch (error) {
    // The monorepo's own files cannot be read, and the message names which.
    throw error instanceof SyntaxError ? badInput(error.message) : error;
  }
}
