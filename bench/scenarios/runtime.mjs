import { setTimeout as sleep } from 'node:timers/promises';
import { descendantsOf } from '../../test/support/processes.mjs';
import { startNode } from '../lib/baselines.mjs';
import { Fission } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternate, median, WARM_UP_ROUNDS } from '../lib/rounds.mjs';
import { commandOf, rssMiB } from '../lib/usage.mjs';
import { wrk } from '../lib/wrk.mjs';

export const title = 'The Node runtime';
export const needs = ['wrk'];

export async function run(defer) {
  const fission = await Fission.start(defer);
  const { name, uid, instance } = await fission.createWarm();
  await fission.settle();

  const generic = descendantsOf(fission.installation.poolmgr.pid).filter(
    (pid) => pid !== instance.pid && commandOf(pid).includes('runtime/node/'),
  );
  const memory = await alternate({
    ours: () => median(generic.map(rssMiB)),
    async bare() {
      const server = await startNode(defer, 'bare-http');
      await sleep(500);
      const rss = rssMiB(server.pid);
      await server.stop();
      return rss;
    },
  });
  // It has loaded Node's lazy built-ins, which a real app would load anyway.
  reportRatio('RSS of a generic instance', 'MiB', memory.ours, 'bare node:http', memory.bare, { atMost: 1.5 });

  // What the router adds to a call.
  const headers = {
    'X-Fission-Credential': instance.credential,
    'X-Fission-Function-Namespace': 'default',
    'X-Fission-Function-Name': name,
    'X-Fission-Function-Uid': uid,
    'X-Fission-Full-Url': '/',
    'X-Forwarded-For': '127.0.0.1',
    'X-Forwarded-Host': 'localhost',
    'X-Forwarded-Proto': 'http',
    'X-Request-Id': uid,
  };
  const cpuOf = (server) => async () => (await wrk(server, { headers })).cpuUs;
  const subjects = {
    ours: cpuOf(instance),
    bare: cpuOf(await startNode(defer, 'bare-http')),
    express: cpuOf(await startNode(defer, 'express')),
  };
  await alternate(subjects, WARM_UP_ROUNDS);
  const cpu = await alternate(subjects);
  reportRatio('CPU per hello call', 'µs', cpu.ours, 'bare node:http', cpu.bare, { atMost: 1.4 });
  reportRatio('CPU per hello call', 'µs', cpu.ours, 'Express', cpu.express);
}
