import { Fission, HELLO } from '../lib/fission.mjs';
import { reportRatio } from '../lib/report.mjs';
import { alternate, alternateMeans, repeat } from '../lib/rounds.mjs';
import { warmUp, wrk } from '../lib/wrk.mjs';

const NAMESPACES = 1000;
const WRITERS = 10;

export const title = `With ${NAMESPACES.toLocaleString('en')} namespaces, each with a function and a route`;
export const needs = ['wrk'];

export async function run(defer) {
  const [none, many] = [await Fission.start(defer, { split: true }), await Fission.start(defer, { split: true })];
  async function add() {
    const namespace = many.newName();
    await many.post('namespaces', namespace);
    await many.create(`${HELLO} // ${namespace}`, {}, namespace);
  }
  await Promise.all(Array.from({ length: WRITERS }, () => repeat(NAMESPACES / WRITERS, add)));

  // Each side works in one more namespace, so that they differ in nothing but how many others there are.
  const sides = { many: [many, await many.createWarmInNamespace()], none: [none, await none.createWarmInNamespace()] };
  const [calls, deploys] = [{}, {}];
  for (const [side, [fission, { url, headers, namespace }]] of Object.entries(sides)) {
    const load = [
      { url, pid: fission.installation.router.pid },
      { headers, seconds: 1 },
    ];
    await warmUp(...load);
    calls[side] = async () => (await wrk(...load)).cpuUs;
    deploys[side] = () => fission.deployTime(namespace);
  }

  const cpu = await alternateMeans(calls, 3);
  reportRatio("the router's CPU per call", 'µs', cpu.many, 'none', cpu.none, { atMost: 1.1 });
  // The side with namespaces has had thousands of writes, so V8 has compiled more of its controller.
  await repeat(10, deploys.none);
  await alternate(deploys, 2);
  const deploy = await alternateMeans(deploys, 4);
  reportRatio('deploy of a function and its route', 'ms', deploy.many, 'none', deploy.none, { atMost: 1.1 });
}
