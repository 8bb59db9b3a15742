import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'undici';
import { describeWith, testWith } from '../../support/needs.js';
import { expectProblem } from '../../support/platform.js';
import { isRunning } from '../../support/processes.mjs';
import { findProgram } from '../../support/programs.mjs';
import { ALL_BYTES, savedOnWindows, useFunction, useRuntimes } from '../../support/runtime.js';
import { eventually } from '../../support/wait.mjs';

describeWith('sh', 'shell functions', () => {
  const { start, serve } = useRuntimes('shell');
  const runtime = useFunction('shell', 'eval "$HTTP_X_RUN"', { env: { HTTP_TOKEN: 'own' } });
  const run = (script, { headers = {}, ...options }: any = {}) =>
    runtime().call('/', { ...options, headers: { 'x-run': script, ...headers } });

  test('headers are variables, but replace no setting and run nothing', async () => {
    const headers = { 'x-name': '$(echo run) `a`', token: 'forged', proxy: 'forged', x_fission_params_id: 'forged' };
    const { text } = await run('echo "$HTTP_X_NAME|$HTTP_TOKEN"; env | grep -v ^HTTP_X_RUN | grep -c forged; true', {
      headers,
    });
    expect(text).toBe('$(echo run) `a`|own\n0\n');
  });

  test('a failure after some output is still an error', async () => {
    expectProblem(await run('echo partial; exit 1'), 500, 'function_error');
  });

  test('input may be left unread', async () => {
    expect((await run('echo done', { body: Buffer.alloc(3_000_000) })).text).toBe('done\n');
  });

  test('large output is streamed, and cut if the script then fails', async () => {
    expect((await run('head -c 9000000 /dev/zero')).bytes.length).toBe(9_000_000);
    await expect(run('head -c 9000000 /dev/zero; exit 1')).rejects.toThrow();
  });

  /** Gives the id of a process that the script started, while the call goes on. */
  async function startSleeper(url) {
    const headers = { accept: 'text/event-stream', 'x-run': 'sleep 60 & echo $!; wait' };
    const { body } = await request(url, { headers });
    const [line] = await once(
      body.on('error', () => {}),
      'data',
    );
    const pid = Number(String(line));
    expect(isRunning(pid)).toBe(true);
    return { body, pid };
  }

  testWith('posix', 'a hang-up ends all that the call started', async () => {
    const { body, pid } = await startSleeper(runtime().url);
    body.destroy();
    await eventually(() => !isRunning(pid), { timeoutMs: 20_000 });
  });

  testWith('posix', 'so does the death of the runtime', async () => {
    const doomed = await serve('eval "$HTTP_X_RUN"');
    const { pid } = await startSleeper(doomed.url);
    await doomed.stop('SIGKILL');
    await eventually(() => !isRunning(pid), { timeoutMs: 20_000 });
  });

  test('/dev/stdin and /dev/stderr can be opened', async () => {
    const piped = await serve('cat /dev/stdin > /dev/stdout; echo noted > /dev/stderr; [ "$PATH_INFO" = / ] || exit 9');
    expect((await piped.call('/', { body: ALL_BYTES })).bytes).toEqual(ALL_BYTES);
    expect((await piped.debug('/fail')).json.detail).toBe('function.sh exited with status 9: noted');
  });

  test('a folder runs its entrypoint, with helpers as Windows saves them', async () => {
    const files = {
      'run.sh': '. ./lib/a.sh\n./lib/b.sh',
      'lib/a.sh': savedOnWindows('echo a\n'),
      'lib/b.sh': 'echo b',
    };
    expect((await (await serve(files, { entrypoint: 'run' })).call()).text).toBe('a\nb\n');
  });

  testWith('linux', 'a compiled program runs as it is', async () => {
    const program = await serve(readFileSync(findProgram('cat')), { filename: 'cat' });
    expect((await program.call('/', { body: 'meow' })).text).toBe('meow');
  });

  test('a missing interpreter fails the load', async () => {
    const { json } = await (await start()).specialize('#!/usr/bin/env absent-shell\n', { filename: 'a.sh' });
    expect(json.detail).toMatch(/^a\.sh:1: it needs absent-shell/);
  });
});
