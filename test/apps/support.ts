import { expect } from '@jest/globals';
import { cpSync, existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { useCli } from '../support/cli.js';
import { type Reply, type Request, uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const here = path.dirname(fileURLToPath(import.meta.url));
/** This bounds a hang in a test that installs real packages. */
export const APP_TIMEOUT_MS = 600_000;

export interface App {
  name: string;
  /** The app's own copy of the project, which a test may change. */
  folder: string;
  /** The app's routes lie below this URL. */
  url: string;
  call(path: string, options?: Request): Promise<Reply>;
  /** Runs `fission deploy`, and gives its exit code and output. */
  tryDeploy(...flags: string[]): Promise<{ code: number; stdout: string; stderr: string }>;
  /** Deploys, which must succeed, and gives all that the CLI wrote, the build's log included. */
  deploy(...flags: string[]): Promise<string>;
  /** Runs the checks, lets the app scale to zero, and runs them again on a new instance. */
  checkWarmAndCold(check: () => Promise<unknown>): Promise<void>;
}

/** Gives the platform, the CLI and a way to make apps. What a test deploys is deleted after it. */
export function useApps() {
  const platform = useSharedPlatform();
  const cli = useCli(platform);

  /** Copies a project from test/apps/projects or examples, or writes the given files. `member` is the folder to deploy. */
  function project(source: string | Record<string, string | Buffer>, member = '.'): App {
    const name = uniqueName(typeof source === 'string' ? source : 'app');
    const folder = path.join(cli.folder, name);
    if (typeof source === 'string') {
      const original = ['projects', '../../examples'].map((from) => path.join(here, from, source)).find(existsSync)!;
      cpSync(original, folder, { recursive: true, filter: (file) => path.basename(file) !== 'node_modules' });
    } else cli.write(Object.fromEntries(Object.entries(source).map(([file, text]) => [`${name}/${file}`, text])));
    platform.adopt(`/v1/functions/${name}`);

    const tryDeploy = (...flags: string[]) =>
      cli.run('deploy', path.join(folder, member), '--name', name, '--prefix', `/${name}`, ...flags);
    return {
      ...{ name, folder, tryDeploy },
      url: `${platform.target.routerUrl}/${name}`,
      call: (below, options) => platform.call(`/${name}${below}`, options),
      async deploy(...flags) {
        const { code, stdout, stderr } = await tryDeploy(...flags);
        if (code !== 0) throw new Error(`fission deploy ended with ${code}:\n${stdout}${stderr}`);
        await platform.settle(await platform.api('GET', '/v1/functions?limit=1'));
        return stdout + stderr;
      },
      async checkWarmAndCold(check) {
        await check();
        const setIdle = (idleSeconds: number) => platform.write('PATCH', `/v1/functions/${name}`, { idleSeconds });
        await setIdle(0);
        await eventually(async () => expect(await platform.instances(name)).toEqual([]));
        await setIdle(120);
        await check();
      },
    };
  }

  return { platform, cli, project };
}
