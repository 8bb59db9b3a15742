import { expect, test } from '@jest/globals';
import { pass, startPoolManager } from '../../../../test/support/pool-manager/harness.js';

async function takeOver(credential: string | undefined, answer: unknown) {
  let ref: any;
  const pm = await startPoolManager({
    config: { backend: 'kubernetes', callUrl: 'http://router' },
    prepare(controller, backend, probe) {
      ref = controller.putFunction('f', { calls: ['g'] });
      const assignment = { ...ref, secretsHash: 'none', native: true, credential };
      backend.found = [{ id: 'pod', url: 'http://pod', environment: { name: 'node' }, template: '{}', assignment }];
      probe.ask.mockResolvedValue(answer);
    },
  });
  const messages: any[] = [];
  const link = { send: (text: string) => messages.push(JSON.parse(text)), close() {} };
  pm.hub.attach(link);
  return { pm, ref, messages };
}

test.each([undefined, 'derived'])(
  'an adopted pod with the credential %s goes on serving and calling',
  async (credential) => {
    const { pm, ref, messages } = await takeOver(credential, { inFlight: 0 });
    expect(await pm.lookUp(ref)).toBe('pod');
    expect(messages[0].sets[0].instances).toEqual([{ id: 'pod', url: 'http://pod', native: true, credential }]);
    expect(messages[0].callers).toEqual([{ ...ref, instance: 'pod', calls: ['g'] }]);
  },
);

test('one that refuses the credential is replaced, and its token ends with it', async () => {
  const { pm, ref, messages } = await takeOver('derived', 'stranger');
  expect(await pm.lookUp(ref)).toBe('i1');
  expect(pm.backend.orders[0].callVariables).toMatchObject({ FISSION_CALL_URL: 'http://router' });
  expect(pm.log('f')).toEqual([expect.stringContaining('earlier role token')]);
  pm.connectRouter();
  pm.backend.kill('pod');
  await pass(0);
  expect(messages).toContainEqual({ type: 'caller-ended', instance: 'pod' });
});
