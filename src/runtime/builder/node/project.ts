import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { listsPackages, scriptOf } from '../../../api/runtimes/node-project.js';
import { readStartScript } from '../../../api/runtimes/node-start-script.js';
import {
  LOCK_FILES,
  type Package,
  PNPM_WORKSPACE,
  readManifest,
  readMembers,
  readProjectFile,
  withSiblings,
} from '../../../api/runtimes/node-workspaces.js';

/** These come from the function's fields. */
export interface BuildSettings {
  workspace: string | undefined;
  /** This line for the shell replaces the app's `build` script. */
  buildCommand: string | undefined;
  entrypoint: string | undefined;
  hasCommand: boolean;
}

/** A project is the uploaded tree: one package, or a monorepo with a package to serve. */
export interface Project extends BuildSettings {
  root: string;
  /** This is the package at the root. */
  top: Package;
  /** The function runs this package, which is `top` unless it has a workspace. */
  app: Package;
  /** These are the monorepo's other packages, as far as they were uploaded. */
  members: Package[];
  /** These packages are built, in this order, which ends with the app. */
  built: Package[];
  /** The app may load these packages when it runs. */
  served: Package[];
  /** The node_modules came with the source, so nothing is installed. */
  hasPackages: boolean;
  /** The app compiles itself in its `start` script, with these lines for the shell. */
  startBuilds: string[];
  /** This folder is beside the project, and is removed after the build. */
  scratch: string;
}

const TEXT_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', PNPM_WORKSPACE, ...Object.keys(LOCK_FILES)];

/** Not every tool reads a byte order mark or UTF-16, which editors on Windows write. */
function saveAsUtf8(root: string, file: string): void {
  const text = file.endsWith('.lockb') ? undefined : readProjectFile(root, file);
  const whole = path.join(root, file);
  if (text !== undefined && !readFileSync(whole).equals(Buffer.from(text))) writeFileSync(whole, text);
}

function findApp(top: Package, members: Package[], workspace = '.'): Package {
  const wanted = path.posix.join(workspace, '.').replace(/\/$/, '');
  const app = [top, ...members].find(({ folder }) => folder === wanted);
  if (app) return app;
  const known = members.map(({ folder }) => folder).join(', ');
  throw new Error(
    `The workspace "${workspace}" is not a package of this monorepo. ` +
      (known ? `Set the workspace to one of: ${known}.` : `Neither "workspaces" nor ${PNPM_WORKSPACE} lists any.`),
  );
}

export function readProject(root: string, scratch: string, settings: BuildSettings): Project {
  const { workspace, buildCommand, entrypoint, hasCommand } = settings;
  const top = { folder: '.', manifest: readManifest(root) ?? {} };
  const members = readMembers(root);
  for (const file of TEXT_FILES) saveAsUtf8(root, file);
  for (const { folder } of [top, ...members]) saveAsUtf8(root, path.posix.join(folder, 'package.json'));
  const app = findApp(top, members, workspace);
  // A root that is served itself may load any member by its path. If it has a build, that knows which ones to build.
  const used = app === top ? [...members, top] : [app];
  const hasBuild = (buildCommand ?? scriptOf(app.manifest, 'build')) !== undefined;
  return {
    ...{ ...settings, root, top, app, members, scratch },
    startBuilds: hasCommand || entrypoint ? [] : (readStartScript(app.manifest)?.builds ?? []),
    built: withSiblings(members, hasBuild ? [app] : used, { dev: true }),
    served: withSiblings(members, used, { dev: false }),
    hasPackages: existsSync(path.join(root, 'node_modules')) && (listsPackages(top.manifest) || members.length > 0),
  };
}

export const manifestFile = ({ folder }: Package): string => path.posix.join(folder, 'package.json');
