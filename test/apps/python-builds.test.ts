import { expect, jest, test } from '@jest/globals';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describeWith } from '../support/needs.js';
import { lock, projectTable } from '../support/python-builds.js';
import { type App, APP_TIMEOUT_MS, useApps } from './support.js';

jest.setTimeout(APP_TIMEOUT_MS);
const { project } = useApps();
const INSTALLS = /Running (pip|uv|poetry)|modules of packages/;

function edit(app: App, name: string, from: string, to: string) {
  const file = path.join(app.folder, name);
  writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
}

async function expectAnswer(app: App, below: string, expected: Record<string, unknown>) {
  const { status, text } = await app.call(below);
  expect({ status, text }).toMatchObject({ status: 200 });
  expect(JSON.parse(text)).toMatchObject(expected);
}

describeWith('python', 'Python projects', () => {
  test('a uv project serves what it locked, and goes on serving when its lock file is out of date', async () => {
    const app = project('uv-shop');
    // The lock file then has an older release than a new resolution would choose.
    edit(app, 'pyproject.toml', 'inflection>=0.4', 'inflection==0.4.0');
    await lock('uv', app.folder);
    edit(app, 'pyproject.toml', 'inflection==0.4.0', 'inflection>=0.4');
    await lock('uv', app.folder);
    expect(await app.deploy()).toMatch(INSTALLS);
    const about = { greeting: 'Hello', version: '0.3.0', inflection: '0.4.0', hasDevGroup: false };
    await app.checkWarmAndCold(() => expectAnswer(app, '/about', about));

    edit(app, 'src/shop/main.py', 'Hello', 'Welcome');
    expect(await app.deploy('--build-command', 'shop-banner')).not.toMatch(INSTALLS);
    await expectAnswer(app, '/about', { greeting: 'Welcome', banner: 'Spring Sale' });

    edit(app, 'pyproject.toml', 'inflection>=0.4', 'inflection>=0.5');
    expect(await app.tryDeploy()).toMatchObject({ code: 6, stderr: expect.stringContaining('run "uv lock"') });
    await expectAnswer(app, '/about', { greeting: 'Welcome', inflection: '0.4.0' });
  });

  test("a member of a uv workspace deploys from its own folder, with its sibling's code", async () => {
    const backend = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"';
    const app = project(
      {
        'pyproject.toml': '[tool.uv.workspace]\nmembers = ["packages/*"]',
        'packages/api/pyproject.toml': projectTable('api', ['shared'], '[tool.uv.sources]\nshared.workspace = true'),
        'packages/api/main.py': 'import os, shared\ndef main(): return {"n": shared.N, "jobs": os.listdir("../jobs")}',
        'packages/shared/pyproject.toml': projectTable('shared', [], backend),
        'packages/shared/src/shared/__init__.py': 'N = 1',
        'packages/jobs/pyproject.toml': projectTable('jobs', [], `readme = "README.md"\n${backend}`),
        'packages/jobs/README.md': '',
        'packages/jobs/src/jobs/__init__.py': '',
      },
      'packages/api',
    );
    await lock('uv', app.folder);
    await app.deploy();
    await app.checkWarmAndCold(() => expectAnswer(app, '', { n: 1, jobs: ['pyproject.toml'] }));
  });

  test('a project that Poetry 1 locked serves, with a path dependency', async () => {
    const app = project('poetry-billing');
    await app.deploy();
    await app.checkWarmAndCold(() => expectAnswer(app, '', { cents: 1250, inflection: '0.4.0', hasDevGroup: false }));
  });

  test('an editable requirement serves at a later cold start', async () => {
    const app = project('pip-editable');
    await app.deploy();
    await app.checkWarmAndCold(() => expectAnswer(app, '', { gross: 120 }));
    edit(app, 'main.py', '100', '200');
    expect(await app.deploy()).not.toMatch(INSTALLS);
    await expectAnswer(app, '', { gross: 240 });
  });
});
