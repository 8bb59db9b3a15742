import { existsSync } from 'node:fs';
import path from 'node:path';
import { INSTALL_SCRIPTS, type PackageManifest, scriptOf } from '../../../api/runtimes/node-project.js';
import { objectOf, type Package, readProjectFile } from '../../../api/runtimes/node-workspaces.js';
import { relativePath } from './files.js';
import { type Manager, runManager } from './managers/manager.js';
import { ignoresScripts, scriptPolicy } from './managers/script-policy.js';
import { npmFolder } from './managers/tools.js';
import type { Installed } from './packages/tree.js';
import { manifestFile, type Project } from './project.js';
import { run } from './run.js';

/** A dependency's script learns from these variables where the project is. */
const READS_PROJECT = /\b(INIT_CWD|PROJECT_CWD|npm_config_local_prefix)\b/;

const CALLS_BUILD = /^(npm|pnpm|yarn|node) (run |run-script |--run )?build$/;

type Script = [name: string, line: string];

function installScripts(folder: string, manifest: PackageManifest, names = INSTALL_SCRIPTS): Script[] {
  const hasOwn = scriptOf(manifest, 'preinstall') ?? scriptOf(manifest, 'install');
  const isNative = !hasOwn && manifest.gypfile !== false && existsSync(path.join(folder, 'binding.gyp'));
  return names.flatMap((name): Script[] => {
    const line = name === 'install' && isNative ? 'node-gyp rebuild' : scriptOf(manifest, name);
    return line === undefined ? [] : [[name, line]];
  });
}

/** Returns the packages whose install scripts run. A monorepo's root often patches or generates for all members. */
function withInstallScripts(project: Project): Package[] {
  const { root, top, built, hasPackages } = project;
  if (hasPackages || ignoresScripts(project)) return [];
  return [top, ...built].filter(({ folder, manifest }) => installScripts(path.join(root, folder), manifest).length > 0);
}

export function hasOwnBuild({ app, buildCommand, startBuilds, hasPackages }: Project, one: Package): boolean {
  if (one === app && buildCommand !== undefined) return true;
  return !hasPackages && (scriptOf(one.manifest, 'build') !== undefined || (one === app && startBuilds.length > 0));
}

export const runsScripts = (project: Project): boolean =>
  withInstallScripts(project).length > 0 || project.built.some((one) => hasOwnBuild(project, one));

function binFolders(root: string, folder: string): string[] {
  const above = folder.length > root.length ? binFolders(root, path.dirname(folder)) : [];
  return [path.join(folder, 'node_modules/.bin'), ...above];
}

/** Runs the scripts of a project's packages as its package manager would. */
export class ScriptRunner {
  constructor(
    private readonly project: Project,
    private readonly manager: Manager,
  ) {}

  /**
   * Reused packages have run their scripts against an earlier source. That matters for a script that reads or writes
   * the project, as Prisma's does, and for a linked package, whose files are not in the cache.
   */
  async refreshDependencies(installed: Installed[]): Promise<void> {
    const { root, top, members } = this.project;
    const { allows } = scriptPolicy(this.project, this.manager.name);
    const own = [top, ...members].map(({ folder }) => path.join(root, folder));
    for (const [folder, manifest] of new Map(installed.map((one) => [one.folder, one.manifest]))) {
      if (own.includes(folder) || !allows(String(manifest.name))) continue;
      const isLinked = !relativePath(root, folder).includes('node_modules/');
      if (isLinked && this.manager.name === 'pnpm') continue;
      const names = isLinked && this.manager.name === 'npm' ? [...INSTALL_SCRIPTS, 'prepare'] : INSTALL_SCRIPTS;
      const scripts = installScripts(folder, manifest, names);
      if (!isLinked && !scripts.some(([, line]) => readsProject(folder, line))) continue;
      for (const script of scripts) await this.runScript({ folder: relativePath(root, folder), manifest }, script);
    }
  }

  /** Runs each package's install scripts and its build, once those of the packages that it needs have run. */
  async runOwnScripts(): Promise<void> {
    const { root, top, app, built } = this.project;
    const installing = withInstallScripts(this.project);
    for (const one of new Set(app === top ? built : [top, ...built])) {
      const scripts = installing.includes(one) ? installScripts(path.join(root, one.folder), one.manifest) : [];
      for (const script of scripts) await this.runScript(one, script);
      if (built.includes(one) && hasOwnBuild(this.project, one)) await this.build(one);
    }
  }

  private async build(one: Package): Promise<void> {
    const { app, buildCommand, startBuilds } = this.project;
    if (one === app && buildCommand !== undefined) {
      console.log(`Running the build command: ${buildCommand}`);
      const failure = await this.shell(one, ['build', buildCommand]);
      if (failure) throw new Error(`The function's build command ${failure}.`);
      return;
    }
    const script = scriptOf(one.manifest, 'build');
    const isScript = (line: string): boolean => line === script || CALLS_BUILD.test(line);
    const lines = one === app ? startBuilds : [];
    if (script !== undefined && !lines.some(isScript)) await this.runBuildScript(one);
    for (const line of lines) await (isScript(line) ? this.runBuildScript(one) : this.runScript(one, ['start', line]));
  }

  private async runBuildScript(one: Package): Promise<void> {
    const { root, app } = this.project;
    console.log(`Running the "build" script of ${manifestFile(one)}.`);
    const cwd = path.join(root, one.folder);
    const { failure } = await runManager(this.project, this.manager, ['run', 'build'], { cwd });
    const advice = one === app ? ' Mend it, or set another with --build-command.' : '';
    if (failure) throw new Error(`The "build" script of ${manifestFile(one)} ${failure}.${advice}`);
  }

  private async runScript(one: Package, script: Script): Promise<void> {
    const title = `"${script[0]}" script of ${manifestFile(one)}`;
    console.log(`Running the ${title}: ${script[1]}`);
    const failure = await this.shell(one, script);
    if (failure) throw new Error(`The ${title} ${failure}.`);
  }

  /** A package manager's `run` would add the scripts named `pre` and `post`, and takes no line of ours. */
  private async shell({ folder, manifest }: Package, [event, line]: Script): Promise<string | undefined> {
    const { project, manager } = this;
    const cwd = path.join(project.root, folder);
    const npm = npmFolder() ?? '';
    const settings = Object.entries(objectOf(manifest.config)).map(([key, value]) => [`config_${key}`, value]);
    const fields = [['name', manifest.name], ['version', manifest.version], ...settings].filter(([, value]) => value);
    const env = {
      ...manager.driver.variables?.(project),
      ...Object.fromEntries(fields.map(([key, value]) => [`npm_package_${String(key)}`, String(value)])),
      ...{ npm_package_json: path.join(cwd, 'package.json'), npm_lifecycle_event: event, npm_lifecycle_script: line },
      ...{ INIT_CWD: project.root, PROJECT_CWD: project.root, npm_config_local_prefix: project.root },
      ...{ npm_node_execpath: process.execPath, npm_execpath: manager.command.at(-1) ?? '' },
      npm_config_user_agent: `${manager.name}/${manager.version} node/${process.version}`,
      npm_config_node_gyp: path.join(npm, 'node_modules/node-gyp/bin/node-gyp.js'),
    };
    const gyp = path.join(npm, 'node_modules/@npmcli/run-script/lib/node-gyp-bin');
    const bins = [...binFolders(project.root, cwd), ...manager.bins, gyp];
    return (await run(line, { cwd, env, bins })).failure;
  }
}

/** Looks at a script's line, and at the files of its package that the line names. */
function readsProject(folder: string, line: string): boolean {
  const files = (line.match(/[\w./-]+/g) ?? []).flatMap((word) => [word, `${word}.js`]);
  const read = (file: string): string => {
    try {
      return readProjectFile(folder, file) ?? '';
    } catch {
      // A word may name a program, or lead through a file.
      return '';
    }
  };
  return [line, ...files.map(read)].some((text) => READS_PROJECT.test(text));
}
