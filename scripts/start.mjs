// Usage: npm start [-- flags of fission-bundle]. Runs all roles, with the example deployed.
import { startLocalPlatform } from '../dist/cli/dev/local-platform.js';
import { Api } from '../dist/cli/server/api.js';
import { readSettings } from '../dist/modules/platform/config/read-settings.js';
import { deployExample } from './lib/example.mjs';

const args = process.argv.slice(2);

const platform = startLocalPlatform(args, process.env);
let stopping = false;
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.on(signal, () => {
    stopping = true;
    platform.stop();
  });
}

async function welcome(controller) {
  const { token } = readSettings(args, process.env);
  const api = new Api(controller, token);
  const [router, path] = await Promise.all([api.routerUrl(), deployExample(api)]);
  const server = new URL(controller).port === '31313' ? '' : ` --server ${controller}`;
  const lines = [
    'fission-ts is running. Ctrl-C stops it.',
    '',
    `  Functions  ${router}`,
    `  Console    ${controller}/console`,
    `  API        ${controller}/docs`,
    '',
    ...(path ? ['Call the example:', `  curl ${router}${path}`] : []),
    `Deploy a file of your own${token ? ', with the token in FISSION_TOKEN' : ''}:`,
    `  npx fission deploy FILE --url /PATH${server}`,
  ];
  console.log(`\n${lines.join('\n')}\n`);
}

const urls = await platform.ready;
if (urls?.controller) {
  await welcome(urls.controller).catch((error) => {
    if (!stopping) console.error(`The platform is running, but the example was not deployed: ${error.message}`);
  });
}
const code = await platform.ended;
process.exit(stopping && !urls ? 0 : code);
