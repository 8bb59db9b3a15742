import { expect, test } from '@jest/globals';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { settled } from '../../support/api.js';
import { usePrivatePlatform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';

const platform = usePrivatePlatform({ flags: { 'max-build-cache-bytes': '250KiB' } });
const cached = () => readdirSync(path.join(platform.installation.dataDir, 'build-cache')).sort();

async function build(name: string) {
  const buildCommand = 'ls "$CACHE_DIR" >found; head -c 100000 /dev/zero >"$CACHE_DIR/kept"';
  const fields = { metadata: { name }, environment: { name: 'shell' }, filename: 'main.sh', buildCommand };
  const deployed = await platform.deploy('cat found', fields);
  expect(await settled(platform, deployed)).toMatchObject({ status: 'ready' });
}

test('caches outlive a restart, the least recently used goes past the bound, and one goes with its function', async () => {
  for (const name of ['one', 'two', 'three']) await build(name);
  await eventually(() => expect(cached()).toEqual(['three', 'two']));

  await platform.installation.poolmgr.stop();
  await platform.installation.poolmgr.start();
  await settled(platform, await platform.write('PATCH', '/v1/functions/two', { source: 'cat found # again' }));
  await eventually(async () => expect((await platform.call('/two')).text).toBe('kept\n'));

  await platform.write('DELETE', '/v1/functions/two?cascade=true');
  await eventually(() => expect(cached()).toEqual(['three']));
});

test('a function that is deleted during its build leaves no cache', async () => {
  const fields = { environment: { name: 'shell' }, buildCommand: 'touch "$CACHE_DIR/kept"; echo started; sleep 60' };
  const { name } = await platform.createFunction('true', fields);
  await eventually(async () =>
    (await platform.api('GET', `/v1/functions/${name}/build-logs`)).text.includes('"started"'),
  );
  await platform.write('DELETE', `/v1/functions/${name}`);
  const instances = path.join(platform.installation.dataDir, 'instances');
  await eventually(() =>
    expect(readdirSync(path.join(instances, readdirSync(instances)[0])).join()).not.toContain('build.'),
  );
  expect(cached()).not.toContain(name);
});
