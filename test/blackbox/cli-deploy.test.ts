import { expect, test } from '@jest/globals';
import { makeZip } from '../support/archives.js';
import { expectText, replying, useCli } from '../support/cli.js';
import { uniqueName, useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();
const cli = useCli(platform);

function newFunction() {
  const name = uniqueName('cli');
  platform.adopt(`/v1/functions/${name}`);
  return name;
}

const stored = async (name, below = '') => (await platform.api('GET', `/v1/functions/${name}${below}`)).json;

test('deploy creates a function and its route, keeps what it does not name, and skips what is unchanged', async () => {
  const name = newFunction();
  cli.write({ [`${name}.js`]: 'module.exports = async () => `one ${process.env.WHO}`;' });
  const output = await cli.ok(`deploy ${name}.js --url /${name} --var WHO=a=b --fntimeout 7`);
  expect(output).toMatch(new RegExp(`^Deployed ${name} \\(node, .*\\)\nhttp.*/${name}\n$`));
  await expectText(platform, `/${name}`, 'one a=b');

  cli.write({ [`${name}.js`]: 'export default async () => `two ${process.env.WHO}`;' });
  await cli.ok(`deploy ${name}.js`);
  await expectText(platform, `/${name}`, 'two a=b');
  expect(await stored(name)).toMatchObject({ timeoutSeconds: 7, filename: `${name}.js` });

  expect(await cli.ok(`deploy ${name}.js --url /${name}`)).toContain('is unchanged');
  expect(await stored(name, '/versions')).toHaveLength(2);
  expect((await platform.api('GET', `/v1/triggers/http/${name}/versions`)).json).toHaveLength(1);
});

test('broken code never takes traffic, and its file and line are shown', async () => {
  const name = newFunction();
  cli.write({ 'good.js': replying('good'), 'broken.js': '// one\n// two\nmodule.exports = async ( => 1;\n' });
  await cli.ok(`deploy good.js --name ${name} --url /${name}`);
  const error = await cli.fails(6, `deploy broken.js --name ${name} --url /${name}-moved`);
  expect(error).toMatch(/broken\.js:3[^]*SyntaxError|SyntaxError[^]*broken\.js:3/);
  expect(error).toContain('is still serving');
  await expectText(platform, `/${name}`, 'good');
});

test('a folder goes up without private and ignored files, below a prefix', async () => {
  const name = newFunction();
  cli.write({
    'site/index.js': `module.exports = async ({ request }) => request.path + ' ' + require('fs').readdirSync(__dirname).filter((file) => file !== 'package.json').sort();`,
    'site/.fissionignore': '\ufeff*.log\r\n',
    'site/.env': 'KEY=private',
    'site/.git/config': '',
    'site/debug.log': '',
    'site/page.html': '',
  });
  await cli.ok(`deploy site --name ${name} --prefix /${name}`);
  await expectText(platform, `/${name}/a/b`, '/a/b index.js,page.html');
});

test('an archive is deployed as it is, and its environment is inferred', async () => {
  const name = newFunction();
  const zip = makeZip({ 'app/index.js': replying('zipped'), '__MACOSX/app/._tool.py': '' });
  cli.write({ [`${name}.zip`]: zip });
  await cli.ok(`deploy ${name}.zip`);
  expect(await cli.ok(`fn test ${name}`)).toBe('zipped');
  expect((await platform.api('GET', `/v1/functions/${name}/code`)).bytes.equals(zip)).toBe(true);
});

test('a bad or taken URL is refused before the function is written', async () => {
  const other = await platform.deploy(replying('other'));
  const name = newFunction();
  cli.write({ 'fine.js': replying('fine') });
  expect(await cli.fails(4, `deploy fine.js --name ${name} --prefix ${other.path}`)).toContain(other.trigger);
  expect(await cli.fails(2, `deploy fine.js --name ${name} --url /a/{b`)).toContain('URL: ');
  expect((await platform.api('GET', `/v1/functions/${name}`)).status).toBe(404);
});

test("Fission's quick start runs with Fission's flags", async () => {
  const environment = uniqueName('nodejs');
  platform.adopt(`/v1/environments/${environment}`);
  const name = newFunction();
  cli.write({ 'hello.js': 'module.exports = async (context) => ({ status: 200, body: "hello, world!\\n" });' });
  await cli.ok(`env create --name ${environment} --image ghcr.io/fission/node-env --poolsize 1`);
  await cli.ok(`function create --name ${name} --env ${environment} --code hello.js`);
  expect(await cli.ok(`function test --name ${name}`)).toBe('hello, world!\n');

  await cli.ok(`route create --function ${name} --url /${name}`);
  await expectText(platform, `/${name}`, 'hello, world!\n');
  expect((await platform.call(`/${name}`, { method: 'POST' })).status).toBe(405);
});

test('apply, edit, apply, apply: the new code serves, and the last apply changes nothing', async () => {
  const name = newFunction();
  const manifest = `project: ${name}
functions:
  ${name}: { source: code }
routes:
  ${name}: { urlpattern: /${name}, function: ${name} }
`;
  cli.write({ 'app/fission.yaml': manifest, 'app/code/index.js': replying('old') });
  expect(await cli.ok('apply -f app/fission.yaml')).toContain('2 created.');
  await expectText(platform, `/${name}`, 'old');

  cli.write({ 'app/code/index.js': replying('new') });
  expect(await cli.ok('apply -f app/fission.yaml')).toContain('1 updated, 1 unchanged.');
  await expectText(platform, `/${name}`, 'new');

  // Written again, the file has a new time, which must not count.
  cli.write({ 'app/code/index.js': replying('new') });
  expect(await cli.ok('apply -f app')).toBe('Nothing to change.\n');
  expect(await stored(name, '/versions')).toHaveLength(2);
});
