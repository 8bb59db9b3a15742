import { expect, test } from '@jest/globals';
import { Bundle } from '../../support/bundle.mjs';
import { expectProblem, send } from '../../support/platform.js';
import { makeTempFolder, removeFolder } from '../../support/processes.mjs';
import { serve } from '../../support/wire.js';

test('a read that the pool manager cuts off is sent once more, and no more', async () => {
  let cuts = 0;
  const poolManager = await serve(({ socket }, response) => (cuts-- > 0 ? socket.destroy() : response.end('answer')));
  const folder = makeTempFolder();
  const flags = { 'controller-port': 0, 'data-dir': folder, 'poolmgr-url': poolManager.url };
  const controller = await new Bundle(['controller'], flags).start();
  try {
    const read = () => send(`${controller.urls.controller}/v1/environments/node/pool`);
    cuts = 1;
    expect(await read()).toMatchObject({ status: 200, text: 'answer' });
    cuts = 2;
    expectProblem(await read(), 503, 'unavailable');
  } finally {
    await controller.stop('SIGKILL');
    poolManager.close();
    removeFolder(folder);
  }
});
