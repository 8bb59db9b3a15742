import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { cleanEnv } from '../../test/support/bundle.mjs';
import { Daemon, freePorts, makeTempFolder, removeFolder } from '../../test/support/processes.mjs';
import { findProgram } from '../../test/support/programs.mjs';
import { eventually } from '../../test/support/wait.mjs';
import { expectText } from './fission.mjs';
import { timed } from './rounds.mjs';

export const baselineFile = (name) => fileURLToPath(new URL(`../baselines/${name}`, import.meta.url));

/** Each starter gives `{url, pid, stop}`, or undefined when its program is missing. `defer` takes what ends it. */
export async function startServer(defer, command, args, env, cwd) {
  const server = new Daemon(command, args, { env: cleanEnv(env), cwd }).spawn();
  const stop = () => server.stop('SIGKILL');
  defer(stop);
  const [port] = await once(server.child.stdout, 'data', { signal: AbortSignal.timeout(30_000) });
  return { url: `http://127.0.0.1:${Number(port)}`, pid: server.pid, stop };
}

/** The time from the start of a new server to its first answer. */
export async function timeFirstAnswer(start, answer) {
  let server;
  const time = await timed(async () => {
    server = await start();
    await expectText(server.url, answer);
  });
  await server.stop();
  return time;
}

export function scratch(defer) {
  const folder = makeTempFolder();
  defer(() => removeFolder(folder));
  return folder;
}

export const startNode = (defer, name, ...args) =>
  startServer(defer, process.execPath, [baselineFile(`${name}.mjs`), ...args]);

export function startGoProxy(defer, ...args) {
  if (!findProgram('go')) return undefined;
  const program = path.join(scratch(defer), 'go-proxy');
  execFileSync('go', ['build', '-buildvcs=false', '-o', program], { cwd: baselineFile('go-proxy') });
  // One core, as the router and nginx have. With more, idle threads spin and the baseline would look worse.
  return startServer(defer, program, args, { GOMAXPROCS: '1' });
}

export async function startNginx(defer, upstream) {
  if (!findProgram('nginx')) return undefined;
  const [folder, [port]] = [scratch(defer), await freePorts(1)];
  const config = readFileSync(baselineFile('nginx.conf'), 'utf8')
    .replace('UPSTREAM', new URL(upstream).host)
    .replace('PORT', port);
  writeFileSync(path.join(folder, 'nginx.conf'), config);
  const server = new Daemon('nginx', ['-e', 'stderr', '-p', folder, '-c', 'nginx.conf']).spawn();
  defer(() => server.stop('SIGKILL'));
  const url = `http://127.0.0.1:${port}`;
  await eventually(async () => (await fetch(url)).text());
  return { url, pid: server.pid };
}
