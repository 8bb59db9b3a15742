import { loadFunction } from './loading/load-function.js';
import { captureOutput } from './logs/capture-output.js';
import { runRuntime } from './server/run.js';

captureOutput();
await runRuntime({
  load: loadFunction,
  samples: [
    'module.exports = async ({ request }) => ({ status: 200, headers: { a: "b" }, body: request.query });',
    'export default async function (context) { return "warm"; }',
  ],
});
