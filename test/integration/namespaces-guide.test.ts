import { expect } from '@jest/globals';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../scripts/lib/checkout.mjs';
import { cleanEnv, CLI } from '../support/bundle.mjs';
import { testWith } from '../support/needs.js';
import { usePrivatePlatform } from '../support/platform.js';

const platform = usePrivatePlatform({ flags: { token: 'admin-token' } });

testWith('curl', 'the commands of the guide to namespaces run, and give the answers that it shows', async () => {
  const guide = readFileSync(path.join(root, 'docs', 'guides', 'namespaces.md'), 'utf8');
  // The first block starts the platform, which is running already.
  const [, ...blocks] = [...guide.matchAll(/^```sh\n(.*?)^```/gms)].map(([, commands]) => commands);
  const { controllerUrl, routerUrl, token } = platform.target;
  const script = [`fission() { "$NODE" "$CLI" "$@"; }`, ...blocks]
    .join('\n')
    .replaceAll('31314', new URL(routerUrl).port);
  const env = cleanEnv({
    NODE: process.execPath,
    CLI,
    FISSION_URL: controllerUrl,
    FISSION_TOKEN: token,
    no_proxy: '*',
  });
  const { stdout } = await promisify(execFile)('bash', ['-ec', script], { cwd: root, env });

  const shown = guide.match(/\{"partner".*?\}/g);
  expect(shown).toHaveLength(2);
  expect(stdout).toContain(`${shown.join('')}{"status":401`);
  const { json } = await platform.api('GET', '/v1/functions?namespace=*');
  expect(json).toMatchObject(Array(2).fill({ metadata: { namespace: 'production', createdBy: 'ci-production' } }));
});
