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

const project = (name: string, rest = '') => `[project]\nname = "${name}"\n${rest}\n`;
const NEEDED = {
  'LICENSE.txt': '',
  'apps/api/main.py': '',
  'apps/api/pyproject.toml': project('api', 'dependencies = ["Shop.Core[db]>=1"]\nlicense.file = "../../LICENSE.txt"'),
  'apps/jobs/pyproject.toml': project('jobs', '[tool.uv.sources]\ntax = { path = "../../vendor/tax" }'),
  'libs/core/core.py': '',
  'libs/core/pyproject.toml': `\uFEFF${project('shop_core', 'optional-dependencies.db = ["db"]')}`.replaceAll(
    '\n',
    '\r\n',
  ),
  'libs/db/db.py': '',
  'libs/db/pyproject.toml': project('db'),
  'libs/dynamic/pyproject.toml': project('dynamic', 'dynamic = ["version"]'),
  'libs/dynamic/version.py': '',
  'pyproject.toml': project('top', '[tool.uv.workspace]\nmembers = ["apps/*", "./libs/*/"]\nexclude = ["apps/old"]'),
  'uv.lock': '',
  'vendor/rates.whl': '',
  'vendor/tax/pyproject.toml': project('tax', '[tool.uv.sources]\nrates = { path = "../rates.whl" }'),
};
const OTHERS = { 'README.md': '', 'apps/jobs/main.py': '', 'apps/old/pyproject.toml': '', 'vendor/other.whl': '' };

test.each([
  ['apps/api', {}],
  ['.', { workspace: 'apps/api' }],
])('%s with %j uploads what the member of a uv workspace needs', (source, options) => {
  const selected = select({ ...NEEDED, ...OTHERS, 'apps/api/.env': '' }, source, options);
  expect(selected).toEqual({ root: at(), workspace: 'apps/api', files: Object.keys(NEEDED) });
});

test("a member that depends on the root's package gets the root's files, but no other member's", () => {
  const user = { 'apps/api/pyproject.toml': project('api', 'dependencies = ["top"]') };
  const { files } = select({ ...NEEDED, ...OTHERS, ...user }, 'apps/api');
  expect(files).toEqual(expect.arrayContaining(['README.md', 'apps/jobs/pyproject.toml']));
  expect(files).not.toContain('apps/jobs/main.py');
});

test.each([
  ['is excluded', 'apps/old', {}],
  ['comes with its packages', 'apps/api', { 'apps/api/.packages/a.py': '' }],
  ['lies below a broken file that has no workspace', 'apps/api', { 'pyproject.toml': '[tool.black' }],
])('a project that %s is uploaded by itself', (_, source, more) => {
  expect(select({ ...NEEDED, ...OTHERS, ...more }, source)).toMatchObject({ root: at(source), workspace: undefined });
});

test("a workspace's broken file is named", () => {
  expect(() => select({ ...NEEDED, 'libs/db/pyproject.toml': '[project' }, 'apps/api')).toThrow(
    /libs\/db\/pyproject.toml is not valid/,
  );
});
