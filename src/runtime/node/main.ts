import { correctFetchHeaders } from './fetch-headers.js';
import { loadFunction } from './loading/load-function.js';
import { captureOutput } from './logs/capture-output.js';
import { Packs } from './pack/packs.js';
import { preload } from './preload.js';
import { runRuntime } from './server/run.js';

// The build makes this file CommonJS. No function should take it for its app's main module.
Reflect.deleteProperty(process, 'mainModule');
// Without it, Express and others show callers their stacks. A function's own value comes later, and wins.
process.env['NODE_ENV'] ??= 'production';
captureOutput();
correctFetchHeaders();
const packs = new Packs();
void runRuntime({
  preload,
  load: (spec) => loadFunction(spec, packs),
  packs,
  samples: [
    'module.exports = async ({ request }) => ({ status: 200, headers: { a: "b" }, body: request.query });',
    'export default async function (context) { return "warm"; }',
    'export default { fetch: (request) => Response.json({ url: request.url }) };',
  ],
});
