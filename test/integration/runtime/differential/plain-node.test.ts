// Each case runs with plain Node, in an instance that records, from the pack with the files at hand, and from the pack
// in an empty folder. Every run has a folder of its own.
import { beforeAll, expect, test } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { found } from '../../../support/need-table.mjs';
import { testWith } from '../../../support/needs.js';
import { type App, type Case, VARIABLES } from './app.js';
import { changes } from './cases/changes.js';
import { commonJs } from './cases/commonjs.js';
import { esModules } from './cases/es-modules.js';
import { files, withoutManifest } from './cases/files.js';
import { hooks } from './cases/hooks.js';
import { processes } from './cases/processes.js';
import { sourceMaps, stackTraces } from './cases/stack-traces.js';
import { describeApp } from './suites.js';

const APPS: App[] = [commonJs, esModules, files, withoutManifest, stackTraces, sourceMaps, processes, hooks, changes];

const byTitle = (results: Iterable<[Case, unknown]>) =>
  Object.fromEntries([...results].map(([{ title }, result]) => [title, result]));

testWith('other-nodes', 'the other programs are other release lines of Node', () => {
  const majors = [process.execPath, ...found('other-nodes')].map((node) =>
    execFileSync(node, ['-p', 'parseInt(process.versions.node)'], { encoding: 'utf8' }),
  );
  expect(new Set(majors).size).toBeGreaterThan(1);
});

for (const app of APPS) {
  describeApp(app, (version, node) => {
    const together = app.cases.filter((item) => !item.alone);
    const withinPack = together.filter((item) => !item.waits);
    const beyondPack = app.cases.filter((item) => !withinPack.includes(item));
    const plain = new Map<Case, unknown>();
    let first: Map<Case, unknown>;
    let pack: string;

    beforeAll(async () => {
      ({ results: first, pack } = await version().prepare(node));
      for (const group of [together, ...app.cases.filter((item) => item.alone).map((item) => [item])]) {
        for (const [item, result] of await version().runPlain(node, 'later', group)) plain.set(item, result);
      }
    });

    async function expectAsPlain(cases: Case[], late: boolean) {
      const instance = await version().start(node, { pack, late });
      const results = new Map<Case, unknown>();
      for (const item of cases) results.set(item, await instance.run(item));
      expect(byTitle(results)).toEqual(byTitle(cases.map((item) => [item, plain.get(item)])));
      expect(instance.witness).toBe('stored');
    }

    test('plain Node gives what the cases say', () => {
      expect(byTitle(plain)).toMatchObject(byTitle(app.cases.map((item) => [item, item.gives])));
    });

    test('the instance that records does as plain Node does, and leaves no variable in the pack', async () => {
      expect(byTitle(first)).toEqual(byTitle(await version().runPlain(node, 'first', app.cases)));
      const bytes = readFileSync(pack);
      const encodings = ['utf8', 'utf16le'] as const;
      expect(encodings.filter((encoding) => bytes.includes(VARIABLES.first.SECRET, 0, encoding))).toEqual([]);
    });

    if (together.length > 0) test('from the pack, with the files at hand', () => expectAsPlain(together, false));
    if (withinPack.length > 0) test('from the pack, with no file at all', () => expectAsPlain(withinPack, true));

    for (const item of beyondPack) {
      if (item.alone) test(`with the files at hand: ${item.title}`, () => expectAsPlain([item], false));
      test(`waits for the files: ${item.title}`, async () => {
        const instance = await version().start(node, { pack, late: true });
        const result = await instance.runAnd(item, () => instance.deliver());
        expect({ result, hasFiles: instance.hasFiles }).toEqual({ result: plain.get(item), hasFiles: true });
      });
    }
  });
}
