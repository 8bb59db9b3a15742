import { afterEach, expect, test } from '@jest/globals';
import { functionBody, jsonLines } from '../support/api.js';
import { expectProblem, uniqueName, useSharedPlatform } from '../support/platform.js';
import { eventually } from '../support/wait.mjs';

const platform = useSharedPlatform();
const stages: string[] = [];

const source = (version: string) => `module.exports = async ({ request }) => {
  console.log('served in', process.env.STAGE);
  return { stage: process.env.STAGE, version: '${version}', query: request.query };
};`;

/** Makes a namespace in which every name is the same as in the others. */
async function createStage() {
  const name = uniqueName('stage');
  const at = (path: string) => `/v1/${path}${path.includes('?') ? '&' : '?'}namespace=${name}`;
  const metadata = { name: 'api' };
  await platform.write('POST', '/v1/namespaces', { metadata: { name }, hosts: [`${name}.test`] });
  stages.push(name);
  await platform.write('POST', at('secrets'), { metadata, data: { STAGE: name } });
  await platform.write('POST', at('functions'), functionBody('api', { source: source('old'), secrets: ['api'] }));
  await platform.write('POST', at('triggers/http'), { metadata, urlpattern: '/staged', function: metadata });
  return {
    name,
    at,
    read: async (path: string) => (await platform.api('GET', at(path))).json,
    call: async () => (await platform.call('/staged', { headers: { host: `${name}.test:8080` } })).json,
  };
}

afterEach(async () => {
  for (const name of stages.splice(0)) {
    await platform.api('DELETE', `/v1/functions/api?cascade=true&namespace=${name}`);
    await platform.api('DELETE', `/v1/secrets/api?namespace=${name}`);
    await platform.write('DELETE', `/v1/namespaces/${name}`);
  }
});

test('two namespaces with the same names keep their hosts, secrets, logs, timers and canaries apart', async () => {
  const [one, other] = [await createStage(), await createStage()];
  expect([await one.call(), await other.call()]).toMatchObject([{ stage: one.name }, { stage: other.name }]);
  expectProblem(await platform.call('/staged'), 404, 'route_not_found');
  expect(await one.read('functions/api/invoke/below?a=1')).toEqual({
    stage: one.name,
    version: 'old',
    query: { a: '1' },
  });
  const invoked = await platform.api('GET', `${one.at('functions/api/invoke')}&namespace=its-own`);
  expect(invoked.json.query).toEqual({ namespace: 'its-own' });

  const metadata = { name: 'api' };
  await platform.write('POST', other.at('triggers/time'), { metadata, cron: '@daily', function: metadata });
  expect((await platform.api('POST', other.at('triggers/time/api/run'))).status).toBeLessThan(300);
  const served = async (stage: typeof one) =>
    jsonLines((await platform.api('GET', stage.at('functions/api/logs'))).text).flatMap(({ stream, message }) =>
      stream === 'stdout' ? message : [],
    );
  await eventually(async () => expect(await served(other)).toEqual(Array(2).fill(`served in ${other.name}`)));
  await eventually(async () => expect(await served(one)).toEqual(Array(3).fill(`served in ${one.name}`)));

  await platform.write('PATCH', one.at('functions/api?promote=false'), { source: source('new') });
  const steps = { stepPercent: 50, intervalSeconds: 0.2, minCalls: 2 };
  await platform.write('POST', one.at('canaries'), { metadata, function: metadata, ...steps });
  await eventually(async () => (await one.call()) && (await one.read('canaries/api')).status.state === 'promoted');
  await platform.write('PATCH', other.at('secrets/api?verify=true'), { data: { STAGE: 'changed' } });
  const expected = [
    { stage: one.name, version: 'new' },
    { stage: 'changed', version: 'old' },
  ];
  await eventually(async () => expect([await one.call(), await other.call()]).toMatchObject(expected));
});
