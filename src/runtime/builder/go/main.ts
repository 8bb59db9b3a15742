// The built-in builder for Go leaves one program beside the project's other files, such as its templates.
import { existsSync, realpathSync, rmSync } from 'node:fs';
import path from 'node:path';
import { BUILD_ENV } from '../../../api/protocol/build.js';
import { GO_OUTPUT } from '../../../api/runtimes/go.js';
import { walkTree } from '../../file-work/walk-tree.js';
import { copySource, runBuildCommand, runBuilder } from '../steps.js';
import { writeHandlerMain } from './handler-main.js';
import { listPackages } from './packages.js';
import { chooseTarget } from './target.js';
import { go } from './toolchain.js';

/** With these the program needs no library of the system, and no time zone files, which a small image lacks. */
const TAGS = process.platform === 'linux' ? 'netgo,osusergo,timetzdata' : 'timetzdata';

function refuseWorkspaceRoot(project: string): never {
  const modules = go(project, ['list', '-m', '-f', '{{.Dir}}'], 'Go could not read go.work.').trim().split(/\r?\n/);
  const names = modules.map((folder) => path.relative(project, folder).replaceAll(path.sep, '/')).join(', ');
  throw new Error(
    `This is the root of a Go workspace. Deploy one of its modules, or set the workspace to it: ${names}.`,
  );
}

/** Makes sure of a module, and tells whether the versions of its dependencies are fixed. */
function prepareModule(root: string, project: string): boolean {
  const has = (name: string): boolean => [root, project].some((folder) => existsSync(path.join(folder, name)));
  if (has('go.work')) return has('go.mod') || refuseWorkspaceRoot(project);
  // Go looks for these files in every folder above too, and the data folder may lie in somebody's module.
  process.env.GOWORK = 'off';
  if (has('go.mod')) return has('go.sum') || has('vendor');
  if (has('vendor'))
    throw new Error('The code has a vendor folder and no go.mod. Run "go mod init" and "go mod vendor".');
  go(project, ['mod', 'init', 'function'], 'Go could not make a go.mod.');
  return false;
}

function compile(project: string): void {
  const { from, handler } = chooseTarget(listPackages(project), process.env[BUILD_ENV.entrypoint]);
  const folder = handler === undefined ? from.folder : writeHandlerMain(project, from, handler);
  const version = go(project, ['env', 'GOVERSION'], 'Go could not tell its version.').trim();
  console.log(`Building ${handler === undefined ? 'the program' : handler} of ${from.importPath} with ${version}.`);
  const program = path.join(GO_OUTPUT.folder, GO_OUTPUT.program + (process.platform === 'win32' ? '.exe' : ''));
  // Without the build's own path in it, Go can reuse what an earlier build has compiled.
  const flags = ['-trimpath', '-buildvcs=false', ...unlessSet('-tags', TAGS), ...unlessSet('-ldflags', '-s -w')];
  go(project, ['build', ...flags, '-o', program, `./${folder}`], 'Go could not build the code.');
}

const unlessSet = (flag: string, value: string): string[] =>
  process.env.GOFLAGS?.includes(flag) ? [] : [`${flag}=${value}`];

/** Every instance would get a copy of these, and none needs them. */
function dropSources(root: string): void {
  if (existsSync(path.join(root, 'vendor', 'modules.txt'))) rmSync(path.join(root, 'vendor'), { recursive: true });
  for (const { name, entry } of walkTree(root)) {
    if (entry.isFile() && name.endsWith('.go')) rmSync(path.join(root, name));
  }
}

await runBuilder((source, output) => {
  const project = realpathSync.native(copySource(source, output));
  const isLocked = prepareModule(output, project);
  const hasCommand = process.env[BUILD_ENV.hasCommand] !== undefined;
  // Without a go.sum, the build command could not use the modules that go.mod lists.
  if (!isLocked) go(project, ['mod', 'download', 'all'], 'Go could not download the modules that go.mod lists.');
  // Whoever has both commands builds and names the program.
  if (runBuildCommand(project) && hasCommand) return;
  if (!isLocked) go(project, ['mod', 'tidy'], 'Go could not find the modules that the code imports.');
  compile(project);
  if (!hasCommand) dropSources(output);
});
