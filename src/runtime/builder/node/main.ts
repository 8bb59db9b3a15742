// The built-in builder for Node copies $SRC_PKG to $DEPLOY_PKG, and there installs and builds it as the project says.
import { cpSync, mkdtempSync, readdirSync, realpathSync, rmdirSync } from 'node:fs';
import path from 'node:path';
import { BUILD_ENV } from '../../../api/protocol/build.js';
import { isTypeScriptSource } from '../../../api/runtimes/node-project.js';
import { runBuilder } from '../steps.js';
import { buildProject } from './build.js';
import { BuildCache } from './cache.js';
import { readProject } from './project.js';

const setting = (name: string): string | undefined => process.env[name] || undefined;

async function build(source: string, output: string, file: string | undefined): Promise<void> {
  const settings = {
    workspace: setting(BUILD_ENV.workspace),
    buildCommand: setting(BUILD_ENV.command),
    entrypoint: setting(BUILD_ENV.entrypoint),
    hasCommand: setting(BUILD_ENV.hasCommand) === '1',
  };
  // In a folder, a single file would load only under a name and in a format that Node's own rules accept.
  if (file && !isTypeScriptSource(path.basename(file)) && settings.buildCommand === undefined) {
    rmdirSync(output);
    cpSync(file, output);
    return;
  }
  cpSync(source, output, { recursive: true, verbatimSymlinks: true });
  // A single top folder is still there when the entrypoint leads into it.
  const [first, ...others] = readdirSync(output, { withFileTypes: true });
  const root = realpathSync.native(
    first?.isDirectory() && others.length === 0 ? path.join(output, first.name) : output,
  );
  const scratch = realpathSync.native(mkdtempSync(path.join(output, '../node-builder-')));
  await buildProject(readProject(root, scratch, settings), new BuildCache(setting(BUILD_ENV.cache)));
}

await runBuilder((source, output) => build(source, output, process.env.SRC_FILE));
