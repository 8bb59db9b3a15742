// A user's program. openapi.test.ts generates the module "fission-api" from the spec, checks these types and runs it.
import type { components, paths } from 'fission-api';
import createClient from 'openapi-fetch';

export async function deployAndCall(baseUrl: string, headers: Record<string, string>) {
  const client = createClient<paths>({ baseUrl, headers });
  const params = { path: { name: 'typed' } };
  await client.POST('/v1/functions', {
    body: {
      metadata: params.path,
      environment: { name: 'node' },
      source: 'module.exports = async () => process.env.WORD;',
    },
  });
  await client.PATCH('/v1/functions/{name}', { params, body: { env: { WORD: 'typed', OTHER: null } } });
  const { data: read } = await client.GET('/v1/functions/{name}', { params });
  if (!read) throw new Error('The function is missing.');
  await client.PUT('/v1/functions/{name}', { params, body: read });
  const { data: answer } = await client.GET('/v1/functions/{name}/invoke', { params, parseAs: 'text' });

  // @ts-expect-error A trigger needs a pattern.
  const { error } = await client.POST('/v1/triggers/http', { body: { metadata: params.path } });
  const status: components['schemas']['Function']['status'] = read.status;
  const timeout: number = read.timeoutSeconds;
  return { answer, status, timeout, refused: error?.errors?.map(({ field }) => field) };
}
