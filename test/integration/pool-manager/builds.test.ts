import { expect, test } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { request } from 'undici';
import { settled } from '../../support/api.js';
import { makeZip } from '../../support/archives.js';
import { ownEnvironment } from '../../support/instances.js';
import { usePrivatePlatform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';

const platform = usePrivatePlatform();

/** Waits for a file before it builds, so that the test decides how long the build runs. */
const BUILDER = `
const fs = require('node:fs');
console.log('waiting');
setInterval(() => {
  if (!fs.existsSync(process.env.GO)) return;
  fs.writeFileSync(process.env.DEPLOY_PKG + '/index.js', 'module.exports = () => "built";');
  console.log('done');
  process.exit(0);
}, 20);`;

test('a build can be followed while it runs, and starts again after a restart', async () => {
  const GO = path.join(platform.installation.dataDir, 'go');
  const builder = { command: [process.execPath, '-e', BUILDER], parameters: { GO } };
  const environment = await ownEnvironment(platform, { builder });
  const { name, uid, path: route } = await platform.deploy(await makeZip({ 'index.js': '' }), { environment });
  const logs = `/v1/functions/${name}/build-logs?uid=${uid}`;
  await eventually(async () => (await platform.api('GET', logs)).text.includes('waiting'));

  await platform.installation.poolmgr.stop('SIGKILL');
  await platform.installation.poolmgr.start();
  const { body } = await request(`${platform.target.controllerUrl}${logs}&follow=true`);
  let followed = '';
  for await (const chunk of body) if ((followed += chunk).includes('waiting')) writeFileSync(GO, '');

  expect(followed).toMatch(/"waiting".*\n.*"done"/);
  await settled(platform, { name, uid });
  const { text: kept } = await platform.api('GET', logs);
  expect(kept.slice(0, followed.length)).toBe(followed);
  expect(JSON.parse(kept.slice(followed.length)).message).toMatch(/no load pack yet/);
  expect((await platform.call(route)).text).toBe('built');
});
