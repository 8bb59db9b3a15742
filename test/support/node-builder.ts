import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { makeTarGz } from './archives.js';
import { BUNDLE, cleanEnv } from './bundle.mjs';
import { useScratch, writeFiles } from './scratch.js';

export type ProjectFiles = Record<string, string | Buffer | object>;

/** Gives the tarball of a package, for a `file:` dependency. */
export const packed = (manifest: object, files: Record<string, string> = {}) =>
  makeTarGz(
    Object.entries({ 'package.json': JSON.stringify({ version: '1.0.0', ...manifest }), ...files }).map(
      ([name, text]) => [`package/${name}`, text],
    ),
  );

/** Runs the built Node builder as the platform does: in a new folder each time, with the same cache. */
export function useNodeBuilder({ offline = true } = {}) {
  const at = useScratch();
  let builds = 0;
  const out = (...parts: string[]) => at(`build-${builds}`, 'out', ...parts);

  function run(command: string, args: string[], env: object = {}, cwd = at()) {
    const npm = offline && { npm_config_offline: 'true', npm_config_cache: at('downloads') };
    return new Promise<{ code: unknown; output: string }>((resolve) => {
      execFile(command, args, { cwd, env: cleanEnv({ ...npm, ...env }) }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, output: stdout + stderr }),
      );
    });
  }

  /** An object is written as JSON. */
  function write(files: ProjectFiles) {
    const isText = (content: unknown) => typeof content === 'string' || Buffer.isBuffer(content);
    const texts = Object.entries(files).map(([name, content]) => [
      name,
      isText(content) ? content : JSON.stringify(content),
    ]);
    writeFiles(at('src'), Object.fromEntries(texts));
  }

  /** Adds these files to the source, and builds it. */
  function build(files: ProjectFiles = {}, env: object = {}) {
    write(files);
    rmSync(path.dirname(out()), { recursive: true, force: true });
    builds++;
    mkdirSync(out(), { recursive: true });
    const folders = { SRC_PKG: at('src'), DEPLOY_PKG: out(), CACHE_DIR: at('cache') };
    return run(process.execPath, [path.join(path.dirname(BUNDLE), 'runtime/builder/node/main.js')], {
      ...folders,
      ...env,
    });
  }

  /** Gives the log of a build that must succeed. */
  async function built(files: ProjectFiles = {}, env: object = {}) {
    const { code, output } = await build(files, env);
    if (code !== 0) throw new Error(`The builder ended with ${code}:\n${output}`);
    return output;
  }

  return {
    ...{ at, out, run, write, build, built },
    has: (file: string) => existsSync(out(file)),
    /** Gives what a file of the result prints. */
    printed: async (file = 'index.js') =>
      (await run(process.execPath, ['--no-warnings', '--enable-source-maps', out(file)])).output.trim(),
  };
}
