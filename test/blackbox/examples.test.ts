import { expect, test } from '@jest/globals';
import { createHmac } from 'node:crypto';
import path from 'node:path';
import { request } from 'undici';
import { root } from '../../scripts/lib/checkout.mjs';
import { expectText, useCli } from '../support/cli.js';
import { describeWith } from '../support/needs.js';
import { uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const cli = useCli(platform);

async function deploy(example: string, flags = '') {
  const name = uniqueName('example');
  platform.adopt(`/v1/functions/${name}`);
  await cli.ok(`deploy --name ${name} --prefix /${name} ${flags}`, path.join(root, 'examples', example));
  await platform.settle(await platform.api('GET', '/v1/functions?limit=1'));
  return name;
}

test('hello.js greets', async () => {
  const name = await deploy('hello.js');
  await expectText(platform, `/${name}?name=Ada`, 'Hello, Ada!\n');
});

test('webhook.js takes a signed call, and no other', async () => {
  const secret = uniqueName('webhook');
  platform.adopt(`/v1/secrets/${secret}`);
  await cli.ok(`secret create ${secret} --from-literal WEBHOOK_SECRET=s3cret`);
  const name = await deploy('webhook.js', `--secret ${secret}`);
  const body = '{ "repository":  {"full_name":"a/b"} }';
  const call = (key) => {
    const signature = `sha256=${createHmac('sha256', key).update(body).digest('hex')}`;
    return cli.run(`fn test ${name} -H X-GitHub-Event:push -H X-Hub-Signature-256:${signature} --body`, body);
  };
  expect(await call('s3cret')).toMatchObject({ code: 0, stdout: '{"accepted":"push"}' });
  expect(await call('guess')).toMatchObject({ code: 6, stderr: expect.stringContaining('401') });
  await eventually(async () => expect(await cli.ok(`fn logs ${name}`)).toContain('received push for a/b'));
});

test('the converter is installed and compiled, with no network', async () => {
  const name = await deploy('converter');
  const reply = await cli.ok(`fn test ${name} --subpath /convert -q value=2 -q from=mi -q to=km`);
  expect(JSON.parse(reply)).toEqual({ value: 2, from: 'mi', to: 'km', result: 3.218688 });
  expect((await platform.call(`/${name}/convert?value=1&from=kg&to=m`)).status).toBe(400);
});

test('countdown.js sends each event as it is made', async () => {
  const name = await deploy('countdown.js');
  expect(await cli.ok(`fn test ${name} -q from=0`)).toBe('event: done\ndata: liftoff\n\n');
  const { headers, body } = await request(`${platform.target.routerUrl}/${name}?from=60`);
  expect(headers['content-type']).toBe('text/event-stream');
  for await (const chunk of body) {
    expect(String(chunk)).toMatch(/^event: tick\ndata: 60\n\n/);
    expect(String(chunk)).not.toContain('liftoff');
    break;
  }
});

describeWith('python', 'the Python example', () => {
  test('wordcount.py counts', async () => {
    const name = await deploy('wordcount.py');
    const reply = await cli.ok(`fn test ${name} -q top=1 --body`, 'To be, or not to be, to wit');
    expect(JSON.parse(reply)).toEqual({ words: 8, commonest: [['to', 3]] });
  });
});
