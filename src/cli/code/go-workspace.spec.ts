import { expect, test } from '@jest/globals';
import path from 'node:path';
import { useScratch, writeFiles } from '../../../test/support/scratch.js';
import { selectFiles } from './selection.js';

const at = useScratch();

function select(files: Record<string, string>, source: string, options = {}) {
  writeFiles(at(), files);
  const { root, workspace, folder } = selectFiles(at(source), { build: true, leaveOut: [], ...options });
  return { root: path.resolve(root), workspace, files: folder.files().sort() };
}

const MODULES = {
  'api/go.mod': 'module shop/api',
  'api/main.go': 'import "shop/tax/rates"',
  'libs/money/go.mod': 'module shop/money',
  'libs/money/money.go': '',
  'libs/tax/go.mod': '// Taxes.\r\nmodule shop/tax\r\n',
  'libs/tax/rates/rates.go': 'import "shop/money"',
};
const OTHERS = { 'README.md': '', 'jobs/main.go': '' };

test.each([
  ['api', {}],
  ['.', { workspace: 'api' }],
])('%s with %j uploads what a member of a go.work imports, and the go.mod of the others', (source, options) => {
  const work = 'go 1.22\r\nuse ./api\r\nuse (\r\n\t./jobs // ./old\r\n\t"./libs/tax"\r\n\t./libs/money\r\n)\r\n';
  const needed = { ...MODULES, 'go.work': work, 'jobs/go.mod': 'module shop/jobs' };
  const selected = select({ ...needed, ...OTHERS }, source, options);
  expect(selected).toEqual({ root: at(), workspace: 'api', files: Object.keys(needed).sort() });
});

test('a replace that leads out of the module brings that folder along', () => {
  const replacing =
    'module shop/api\nreplace shop/tax => ../libs/tax\nreplace (\n\tshop/money v1.0.0 => ../libs/money\n)';
  const selected = select({ ...MODULES, ...OTHERS, 'api/go.mod': replacing }, 'api');
  expect(selected).toEqual({ root: at(), workspace: 'api', files: Object.keys(MODULES) });
});

test('a module that no go.work lists is uploaded by itself', () => {
  const selected = select({ ...MODULES, 'go.work': 'use ./libs/tax' }, 'api');
  expect(selected).toMatchObject({ root: at('api'), workspace: undefined });
});
