import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { INSTALL_SETTINGS, isFile, isFolder } from '../../../../api/runtimes/node-workspaces.js';
import { filesBelow } from '../files.js';
import type { Manager } from '../managers/manager.js';
import { npmrcText } from '../managers/npmrc.js';
import { manifestFile, type Project } from '../project.js';

/** These differ from one build to the next, or say what to do after the install. */
const UNRELATED_VARIABLE =
  /^(SRC_(PKG|FILE)|DEPLOY_PKG|CACHE_DIR|BUILD_(COMMAND|ENTRYPOINT|HAS_COMMAND)|TMPDIR|TE?MP|(OLD)?PWD|HOSTNAME|SHLVL|_|FISSION_\w+|KUBERNETES_\w+)$/;

function variables(): string[] {
  const { CACHE_DIR = '\0' } = process.env;
  return Object.entries(process.env)
    .filter(([name, value]) => !UNRELATED_VARIABLE.test(name) && !value?.startsWith(CACHE_DIR))
    .map(([name, value = '']) => `${name}=${value}`)
    .sort();
}

/** Native modules are built for one C library. */
function libraryVersion(): unknown {
  Object.assign(process.report, { excludeNetwork: true });
  return (process.report.getReport() as { header: { glibcVersionRuntime?: string } }).header.glibcVersionRuntime;
}

/** Returns a digest of all that decides what an install makes. `locals` are the local packages and patches. */
export function installKey(project: Project, manager: Manager, dev: boolean, locals: string[]): string {
  const { root, top, members } = project;
  const machine = [process.version, process.platform, process.arch, libraryVersion()];
  // On Windows a link to a folder holds an absolute path, so a tree with links cannot be used elsewhere.
  const hasLinks = manager.name === 'pnpm' || members.length + locals.length > 0;
  const place = process.platform === 'win32' && hasLinks ? root : '';
  const facts = [machine, place, manager.name, manager.version, dev, variables(), npmrcText(root)];
  const digest = createHash('sha256').update(JSON.stringify(facts));
  const inputs = [...[top, ...members].map(manifestFile), manager.lockFile ?? [], ...INSTALL_SETTINGS, ...locals];
  for (const input of inputs.flat()) {
    const files = isFolder(path.join(root, input)) ? filesBelow(root, input).sort() : [input];
    for (const file of files.filter((one) => isFile(path.join(root, one)))) {
      const { size, mode } = statSync(path.join(root, file));
      digest.update(JSON.stringify([file, size, mode & 0o100])).update(readFileSync(path.join(root, file)));
    }
  }
  return digest.digest('hex');
}
