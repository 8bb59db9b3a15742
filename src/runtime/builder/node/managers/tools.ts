// Neither a laptop nor an image need have pnpm or Yarn, so npm fetches them from their makers' packages.
import { hash } from 'node:crypto';
import { copyFileSync, existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import path from 'node:path';
import semver from 'semver';
import { readManifest } from '../../../../api/runtimes/node-workspaces.js';
import type { BuildCache } from '../cache.js';
import type { Project } from '../project.js';
import { NODE_FOLDER, run } from '../run.js';
import type { Choice } from './choose.js';
import type { ManagerName, Tool } from './manager.js';

export const NPM_OPTIONS = ['--no-audit', '--no-fund', '--no-update-notifier', '--no-progress', '--logs-max=0'];
const PROGRAMS = ['bin/npm-cli.js', 'bin/pnpm.cjs', 'bin/pnpm.mjs', 'bin/yarn.js'];

/** Returns the folder of the npm that came with this Node, or else of the one on PATH. */
export function npmFolder(): string | undefined {
  const onPath = (process.env.PATH ?? '')
    .split(path.delimiter)
    .map((folder) => path.join(folder, 'npm'))
    .filter((file) => existsSync(file))
    .map((file) => path.join(realpathSync(file), '../..'));
  const beside = ['../lib/node_modules/npm', 'node_modules/npm'].map((folder) => path.join(NODE_FOLDER, folder));
  return [...beside, ...onPath].find((folder) => existsSync(path.join(folder, 'bin/npm-cli.js')));
}

function toolIn(folder: string, bins: string[]): Tool {
  const program = PROGRAMS.map((file) => path.join(folder, file)).find((file) => existsSync(file));
  const version = String(readManifest(folder)?.version);
  if (!program) throw new Error(`Version ${version} of ${path.basename(folder)} has no program that builds know.`);
  return { version, command: [process.execPath, program], bins };
}

export function ownNpm(): Tool {
  const folder = npmFolder();
  if (!folder) throw new Error('npm was not found. Install it, or upload node_modules too.');
  return toolIn(folder, []);
}

/** Yarn 2 and later are published under another name. */
const packageOf = (name: ManagerName, range: string): string =>
  name === 'yarn' && !semver.intersects(range, '1') ? '@yarnpkg/cli-dist' : name;

/** Returns a folder whose node_modules has the package. It holds none of the settings that it was fetched with. */
async function download({ root, scratch }: Project, wanted: string): Promise<string | { problem: string }> {
  const folder = mkdtempSync(path.join(scratch, 'tool-'));
  const [own, copy] = [path.join(root, '.npmrc'), path.join(folder, '.npmrc')];
  const args = ['install', wanted, '--prefix', folder, '--no-save', '--no-package-lock', '--ignore-scripts'];
  const options = [...NPM_OPTIONS, '--include=optional', '--no-engine-strict', '--bin-links', '--loglevel=error'];
  const attempt = () => run([...ownNpm().command, ...args, ...options], { cwd: folder, capture: 'alone' });
  // The project's registry may be the only one within reach, or may have nothing but private packages.
  if (existsSync(own)) copyFileSync(own, copy);
  let outcome = await attempt();
  rmSync(copy, { force: true });
  if (outcome.failure && existsSync(own)) outcome = await attempt();
  rmSync(path.join(folder, 'node_modules/.package-lock.json'), { force: true });
  return outcome.failure ? { problem: outcome.output.trim() } : folder;
}

/** Returns the first of the chosen versions that runs on this Node. */
export async function obtainTool(project: Project, { name, versions }: Choice, cache: BuildCache): Promise<Tool> {
  if (name === 'npm' && versions.every((range) => semver.satisfies(ownNpm().version, range))) return ownNpm();
  const key = hash('sha256', JSON.stringify([name, versions, process.version, process.platform, process.arch]));
  const open = (folder: string, range: string): Tool =>
    toolIn(path.join(folder, 'node_modules', packageOf(name, range)), [path.join(folder, 'node_modules/.bin')]);
  const kept = cache.find('tool', key);
  const keptRange =
    kept && versions.find((range) => existsSync(path.join(kept, 'node_modules', packageOf(name, range))));
  if (kept && keptRange) return open(kept, keptRange);

  for (const range of versions) {
    const wanted = packageOf(name, range);
    const folder = await download(project, `${wanted}@${range}`);
    if (typeof folder !== 'string') {
      // Some releases of Yarn were never published as a package.
      const hasOther = wanted !== name && range !== versions.at(-1) && folder.problem.includes('ETARGET');
      if (!hasOther) throw new Error(`${folder.problem}\n${name} ${range} could not be fetched from the registry.`);
      console.log(`The registry has no ${name} ${range}, so another version is used.`);
      continue;
    }
    const needed = readManifest(folder, `node_modules/${wanted}`)?.engines?.node;
    if (typeof needed !== 'string' || semver.satisfies(process.version, needed, { includePrerelease: true })) {
      // The cache's copy is for later builds, since a failure to store it must not fail this one.
      cache.store('tool', key, folder, ['node_modules']);
      return open(folder, range);
    }
    console.log(`${name} ${range} needs Node ${needed}, so another version is used.`);
  }
  if (name === 'npm') return ownNpm();
  throw new Error(`No ${name} that reads this project runs on Node ${process.versions.node}. Set "packageManager".`);
}
