import { beforeAll, describe, expect, test } from '@jest/globals';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import path from 'node:path';
import { expectInvalid, functionBody, openWatch } from '../../support/api.js';
import { expectProblem, uniqueName, usePrivatePlatform } from '../../support/platform.js';
import { eventually } from '../../support/wait.mjs';
import { makeToken, openStream } from './holders.js';

const root = usePrivatePlatform({ flags: { token: 'root-token', 'log-level': 'debug' } });

async function makeNamespace(name = uniqueName('team')) {
  await root.write('POST', '/v1/namespaces', { metadata: { name } });
  return name;
}

let [staging, production] = ['', ''];
beforeAll(async () => {
  [staging, production] = [await makeNamespace(), await makeNamespace()];
});

describe('a token', () => {
  test('is shown once, and neither it nor its hash is in any later answer, nor it in the log or the store', async () => {
    const watch = await openWatch(root, '');
    const { name, token, path: url } = await makeToken(root, 'viewer', [staging]);
    expect(token).toMatch(/^fission_[0-9a-f]{64}$/);
    const texts = [(await root.api('PATCH', url, { role: 'deployer' })).text];
    for (const read of ['/v1/tokens', url, `${url}/versions`]) texts.push((await root.api('GET', read)).text);
    await eventually(() => watch.events.length === 2).finally(watch.close);
    const hash = createHash('sha256').update(token).digest('hex');
    for (const text of [...texts, JSON.stringify(watch.events)]) {
      expect([text.includes(name), text.includes(token), text.includes(hash)]).toEqual([true, false, false]);
    }
    expect(root.installation.controller.output).not.toContain(token);
    // The roles may not see a token's events, and must still reach their revisions.
    expect(root.installation.controller.output).not.toContain('before it was in force');
    const files = readdirSync(root.installation.dataDir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && entry.name.endsWith('.mdb'))
      .map((entry) => readFileSync(path.join(entry.parentPath, entry.name)));
    expect([hash, token].map((text) => files.some((bytes) => bytes.includes(text)))).toEqual([true, false]);
  });

  test.each<[object, string]>([
    [{ namespaces: undefined }, 'namespaces'],
    [{ namespaces: [] }, 'namespaces'],
    [{ namespaces: ['nowhere'] }, 'namespaces'],
    [{ namespaces: ['*', 'default'] }, 'namespaces'],
    [{ role: 'owner' }, 'role'],
    [{ token: 'my-own' }, 'token'],
    ...['tomorrow', '2999-01-01', '2999-02-30T00:00:00Z', '2999-01-01T00:00:00', '2001-01-01T00:00:00Z'].map(
      (expiresAt): [object, string] => [{ expiresAt }, 'expiresAt'],
    ),
  ])('with %j is refused', async (fields, field) => {
    const body = { metadata: { name: uniqueName() }, role: 'viewer', namespaces: ['*'], ...fields };
    expectInvalid(await root.api('POST', '/v1/tokens', body), field);
  });

  test('keeps its value through a PUT, has no rollback, and does not come back with its name', async () => {
    const { name, holder, path: url } = await makeToken(root, 'admin', ['*']);
    const rights = { role: 'viewer', namespaces: [staging] };
    expect((await root.write('PUT', url, rights)).token).toBeUndefined();
    expect((await holder.api('GET', '/v1/whoami')).json).toMatchObject({ name, ...rights });
    expectInvalid(await root.api('POST', `${url}/rollback`), 'uid');
    await root.write('DELETE', url);
    await root.write('POST', '/v1/tokens', { metadata: { name }, ...rights });
    expectProblem(await holder.api('GET', '/v1/whoami'), 401, 'unauthorized');
  });

  test('expires, which ends its watch', async () => {
    const { holder, path: url } = await makeToken(root, 'viewer', [staging]);
    const watch = await openWatch(holder, '?namespace=*');
    await root.write('PATCH', url, { expiresAt: new Date(Date.now() + 1500).toISOString() });
    await eventually(() => watch.ended);
    const { status, json, headers } = await holder.api('GET', '/v1/whoami');
    expect([status, json.detail, headers['www-authenticate']]).toEqual([
      401,
      expect.stringMatching(/expired at/),
      'Bearer',
    ]);
  });

  test('that is narrowed loses its log stream and its streaming invoke there, and keeps an invoke elsewhere', async () => {
    const { holder, path: url } = await makeToken(root, 'deployer', [staging, production]);
    const source = `module.exports = (_request, response) => void setInterval(() => response.write('.'), 50);`;
    const body = functionBody('endless', { source, signature: 'http' });
    for (const namespace of [staging, production])
      await holder.write('POST', `/v1/functions?namespace=${namespace}`, body);
    const [log, lost, kept] = await Promise.all([
      openStream(holder, `/v1/functions/endless/logs?follow=true&namespace=${production}`),
      openStream(holder, `/v1/functions/endless/invoke?namespace=${production}`),
      openStream(holder, `/v1/functions/endless/invoke?namespace=${staging}`),
    ]);
    await root.write('PATCH', url, { namespaces: [staging] });
    await eventually(() => log.ended && lost.ended);
    const { bytes } = kept;
    await eventually(() => kept.ended || kept.bytes > bytes + 30);
    expect(kept.ended).toBe(false);
    kept.close();
  });

  test('with too little right is refused before its body has arrived', async () => {
    const { holder } = await makeToken(root, 'viewer', ['default']);
    const headers = { ...holder.authorization, 'content-type': 'application/json', 'content-length': 100 };
    const unfinished = request(`${root.target.controllerUrl}/v1/functions`, { method: 'POST', headers });
    unfinished.on('error', () => {}).flushHeaders();
    const [response] = await once(unfinished, 'response');
    unfinished.destroy();
    expect(response.statusCode).toBe(403);
  });
});

test('a new namespace inherits neither the tokens nor the events of an earlier one of its name', async () => {
  const revision = (await root.api('GET', '/v1/functions')).headers['x-fission-revision'];
  const team = await makeNamespace();
  const earlier = await makeToken(root, 'deployer', [team]);
  await earlier.holder.write('POST', `/v1/functions?namespace=${team}`, functionBody('earlier'));
  await earlier.holder.write('DELETE', `/v1/functions/earlier?namespace=${team}`);
  await root.write('DELETE', `/v1/namespaces/${team}`);
  await makeNamespace(team);
  expectProblem(await earlier.holder.api('GET', `/v1/functions?namespace=${team}`), 403, 'forbidden');

  const later = await makeToken(root, 'deployer', [team]);
  await later.holder.write('POST', `/v1/functions?namespace=${team}`, functionBody('later'));
  for (const namespace of [team, '*']) {
    const watch = await openWatch(later.holder, `?namespace=${namespace}&revision=${revision}`);
    await eventually(() => watch.events.some(({ name }) => name === 'later')).finally(watch.close);
    expect(watch.events.map(({ type, name }) => `${type} ${name}`)).toEqual([`created ${team}`, 'created later']);
    expect(watch.events[1].resource.metadata.createdBy).toBe(later.name);
  }
});

test('an environment that serves only others looks like a missing one, and takes no place in a page', async () => {
  const { holder } = await makeToken(root, 'deployer', [staging]);
  const described = { runtime: 'shell', env: { KEY: 'value' } };
  const answers = async () => {
    const uid = '00000000-0000-0000-0000-000000000000';
    const replies = [await holder.api('POST', '/v1/environments/a-first/compare', described)];
    for (const below of ['', `?uid=${uid}`, '/versions', '/pool'])
      replies.push(await holder.api('GET', `/v1/environments/a-first${below}`));
    const fn = functionBody('user', { environment: { name: 'a-first' } });
    replies.push(await holder.api('POST', `/v1/functions?namespace=${staging}`, fn));
    return [...replies.map(({ json }) => json.detail), (await holder.api('GET', '/v1/environments?limit=1')).json];
  };
  const whileMissing = await answers();
  await root.write('POST', '/v1/environments', {
    metadata: { name: 'a-first' },
    ...described,
    namespaces: [production],
  });
  expect(await answers()).toEqual(whileMissing);

  const watch = await openWatch(holder, `?namespace=${staging}`);
  await root.write('PATCH', '/v1/environments/a-first', { namespaces: [production, staging] });
  const compare = async (body) => (await holder.api('POST', '/v1/environments/a-first/compare', body)).json;
  expect([await compare(described), await compare({ ...described, env: {} })]).toEqual([
    { same: true },
    { same: false },
  ]);
  await root.write('PATCH', '/v1/environments/a-first', { namespaces: [production] });
  await eventually(() => watch.events.length === 2).finally(watch.close);
  const resource = { namespaces: [staging], env: {} };
  expect(watch.events).toMatchObject([
    { type: 'updated', resource },
    { type: 'deleted', resource },
  ]);
});

test("a namespace that has opened all the streams that it may leaves room for another's", async () => {
  const [busy, quiet] = [await makeToken(root, 'viewer', [staging]), await makeToken(root, 'viewer', [production])];
  const streams: Awaited<ReturnType<typeof openStream>>[] = [];
  try {
    while (streams.length < 1100 && streams.every(({ status }) => status === 200)) {
      streams.push(
        ...(await Promise.all(
          Array.from({ length: 50 }, () => openStream(busy.holder, `/v1/watch?namespace=${staging}`)),
        )),
      );
    }
    streams.push(
      await openStream(busy.holder, '/v1/watch?namespace=*'),
      await openStream(quiet.holder, '/v1/watch?namespace=*'),
    );
    expect(streams.slice(-2).map(({ status }) => status)).toEqual([429, 200]);
  } finally {
    for (const stream of streams) stream.close();
  }
});
