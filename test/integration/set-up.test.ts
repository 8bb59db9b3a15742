import { describe, expect, test } from '@jest/globals';
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { cachedFolder } from '../../scripts/lib/cache.mjs';
import { root } from '../../scripts/lib/checkout.mjs';
import { useScratch } from '../support/scratch.js';

const at = useScratch();

/** Runs code in a new process, where `it` is a module of the checkout. */
function runWith(module: string, code: string, env: object = {}) {
  const source = `import * as it from ${JSON.stringify(pathToFileURL(path.join(root, module)))}; ${code}`;
  const options = { cwd: at(), env: { ...process.env, ...env }, encoding: 'utf8' as const };
  return spawnSync(process.execPath, ['--input-type=module', '--eval', source], options);
}

describe('a cached folder', () => {
  const holding = (text: string) => (folder: string) => writeFileSync(path.join(folder, 'file'), text);
  const make = (input: string, fill: (folder: string) => void) =>
    readFileSync(path.join(cachedFolder('thing', [input], fill, at('cache')), 'file'), 'utf8');

  test('is made once for its inputs', () => {
    expect([make('a', holding('1')), make('a', holding('2')), make('b', holding('3'))]).toEqual(['1', '1', '3']);
  });

  test('is the first to be finished, when two are made at once', () => {
    const overtaken = (folder: string) => {
      holding('slow')(folder);
      make('a', holding('fast'));
    };
    expect(make('a', overtaken)).toBe('fast');
    expect(readdirSync(at('cache'))).toHaveLength(1);
  });

  test('is not used if its maker was killed, and what that left is removed later', () => {
    runWith('scripts/lib/cache.mjs', `it.cachedFolder('thing', ['a'], () => process.kill(process.pid, 9), 'cache')`);
    const left = at('cache', readdirSync(at('cache'))[0]);
    expect(make('a', holding('whole'))).toBe('whole');
    expect(existsSync(left)).toBe(true);
    utimesSync(left, 0, 0);
    make('b', holding('other'));
    expect(existsSync(left)).toBe(false);
  });
});

test('a need that is not met is a skip that says so, and in CI a failure', () => {
  const check = (CI: string) =>
    runWith('test/support/need-table.mjs', `console.log(it.canRun('a suite', 'etcd'))`, { PATH: at(), CI });
  expect(check('')).toMatchObject({ status: 0, stdout: 'false\n', stderr: 'SKIPPED: a suite, which needs etcd.\n' });
  expect(check('true')).toMatchObject({ status: 1, stderr: expect.stringContaining('but a suite needs etcd') });
});
