import { expect, test } from '@jest/globals';
import { chmodSync, mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { packOutput } from '../../src/runtime/builder/pack-output.js';
import { settled } from '../support/api.js';
import { makeTarGz, makeWheel, makeZip } from '../support/archives.js';
import { startInstallation } from '../support/bundle.mjs';
import { describeWith } from '../support/needs.js';
import { Platform } from '../support/platform.js';
import { useScratch, writeFiles } from '../support/scratch.js';
import { eventually } from '../support/wait.mjs';
import { afterTest } from './storage/drivers.js';

const at = useScratch();

test('the packed output follows the files, and not their order, times, folder or umask', () => {
  const pack = (folder: string, names: string[], mode: number, time: number) => {
    mkdirSync(at(folder));
    for (const name of names) {
      writeFiles(at(folder), { [name]: name });
      chmodSync(at(folder, name), mode);
      utimesSync(at(folder, name), time, time);
    }
    symlinkSync(at(folder, 'a'), at(folder, 'link'));
    packOutput(at(folder), at(`${folder}.tgz`));
    return readFileSync(at(`${folder}.tgz`));
  };
  const names = ['a', 'B', 'c/d', `c/${'long'.repeat(40)}`];
  const first = pack('one', names, 0o644, 1);
  expect(pack('two', names.toReversed(), 0o600, 1e9)).toEqual(first);
  expect(pack('executable', names, 0o755, 1)).not.toEqual(first);
});

/** Builds two functions from one archive, expects one source and one output in the store, and gives their answers. */
async function buildTwice(archive: Buffer, environment: string) {
  const installation = await startInstallation();
  afterTest(() => installation.destroy());
  const platform = new Platform(installation.target as never);
  const answers: string[] = [];
  for (let count = 0; count < 2; count++) {
    const version = await platform.createFunction(archive, { environment: { name: environment } });
    expect(await settled(platform, version)).toMatchObject({ status: 'ready' });
    answers.push(
      await eventually(async () => {
        const { status, text } = await platform.api('GET', `/v1/functions/${version.name}/invoke`);
        return status === 200 && text;
      }),
    );
  }
  const files = readdirSync(path.join(installation.dataDir, 'files'));
  expect(files.filter((name) => /^[0-9a-f]{64}-/.test(name))).toHaveLength(2);
  return answers;
}

test('two Node functions, installed by npm and compiled, share one output', async () => {
  const archive = makeZip({
    'package.json': JSON.stringify({ dependencies: { a: 'file:a.tgz', b: 'file:b' } }),
    'a.tgz': makeTarGz({
      'package/package.json': '{"name": "a", "version": "1.0.0", "bin": "index.js"}',
      'package/index.js': 'module.exports = "a"',
    }),
    'b/package.json': '{"name": "b", "version": "1.0.0"}',
    'b/index.js': 'module.exports = "b"',
    'index.ts': 'import a from "a"; import b from "b"; export default async (): Promise<string> => a + b;',
  });
  expect(await buildTwice(archive, 'node')).toEqual(['ab', 'ab']);
});

describeWith('python', 'two Python functions, installed by pip and compiled,', () => {
  test('share one output, whose bytecode knows its real file', async () => {
    const { filename, bytes } = makeWheel('words', 'def known(word):\n    return word in {"a", "b", "c", "d", "e"}');
    const main = 'import words\n\ndef main():\n    return str(words.known.__code__.co_filename == words.__file__)\n';
    const archive = makeZip({
      'main.py': main,
      'requirements.txt': `--no-index\n./${filename}\n`,
      [filename]: bytes,
    });
    expect(await buildTwice(archive, 'python')).toEqual(['True', 'True']);
  });
});
