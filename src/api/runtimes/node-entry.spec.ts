import { describe, expect, test } from '@jest/globals';
import { describeNoEntry, findNodeEntry, namedFiles, type NodeProject } from './node-entry.js';
import { readStartScript } from './node-start-script.js';

const SERVER = 'app.listen(process.env.PORT);';
const LIBRARY = 'module.exports = function slug(text) { return text; };';
const HANDLER = 'module.exports = async function (context) { return { status: 200 }; };';

function project(manifest: object, files: Record<string, string> | string[]): NodeProject {
  const texts = Array.isArray(files) ? Object.fromEntries(files.map((name) => [name, SERVER])) : files;
  return {
    manifest,
    isFile: (name) => Object.hasOwn(texts, name),
    read: (name) => texts[name] ?? '',
    list: () => Object.keys(texts).filter((name) => !name.includes('/')),
  };
}

const entryOf = (...args: Parameters<typeof project>) => findNodeEntry(project(...args));
const started = (start: string, files: string[], others = {}) => entryOf({ scripts: { start, ...others } }, files);
const PLAIN = { variables: {}, before: [], args: [], preloads: [], envFiles: [] };

describe('without a start script', () => {
  test.each([
    [{ main: 'lib/app' }, ['lib/app.js', 'index.js'], 'lib/app.js'],
    [{ main: './src/app.ts' }, ['src/app.js'], 'src/app.js'],
    [{ main: 'dist/app.js' }, ['src/app.js'], 'src/app.js'],
    [{ exports: './api.mjs' }, ['api.mjs', 'other.js'], 'api.mjs'],
    [{ exports: { './a': './a.js', '.': { types: './b.d.ts', import: './b.js' } } }, ['a.js', 'b.js'], 'b.js'],
    [{ main: 'index.js' }, ['server.js', 'db.js'], 'server.js'],
    [{}, ['index.js', 'server.js'], 'index.js'],
    [{}, ['src/index.js', 'jest.config.js'], 'src/index.js'],
    [{}, ['app.js', 'eslint.config.mjs', '.prettierrc.js'], 'app.js'],
    [{ main: 'babel.config.js' }, ['app.js', 'babel.config.js'], 'app.js'],
    [{}, ['eslint.config.mjs'], undefined],
    [{}, ['a.js', 'b.js'], undefined],
  ])('%j with %j loads %s', (manifest, files, file) => expect(entryOf(manifest, files)).toEqual(file && { file }));

  test('server.js goes ahead of a library, but not of a function', () => {
    expect(entryOf({}, { 'index.js': LIBRARY, 'server.js': SERVER })).toEqual({ file: 'server.js' });
    expect(entryOf({}, { 'index.js': HANDLER, 'server.js': SERVER })).toEqual({ file: 'index.js' });
  });

  test('config.js is loaded only if it is a function', () => {
    expect(entryOf({}, { 'config.js': 'module.exports = { port: 1 };' })).toBeUndefined();
    expect(entryOf({}, { 'config.js': HANDLER })).toEqual({ file: 'config.js' });
  });
});

describe('a start script', () => {
  test.each([
    ['node ./bin/www', 'bin/www'],
    ['node dist/main', 'dist/main.js'],
    ['node .', 'index.js'],
    ['node "my server.js"', 'my server.js'],
    ['node --enable-source-maps --max-old-space-size=4096 dist/server.js', 'src/server.js'],
    ['node server.js | pino-pretty -c', 'server.js'],
    ['node --import tsx src/server.ts', 'src/server.js'],
    ['tsx watch --clear-screen=false src/server.ts', 'src/server.js'],
    ['npx ts-node -T -P tsconfig.json -r tsconfig-paths/register src/server.ts', 'src/server.js'],
    ['nodemon', 'index.js'],
    ['./node_modules/.bin/nodemon -L --watch src -e js,json server.js', 'server.js'],
    ["nodemon --watch 'src/**' --exec 'ts-node' src/server.ts", 'src/server.js'],
    ['nodemon --exec "tsx src/server.ts"', 'src/server.js'],
    ['nodemon src/server.js --exec babel-node', 'src/server.js'],
    ['nest start --watch', 'dist/main.js'],
    ['nest start', 'dist/src/main.js'],
    ['yarn node server.js', 'server.js'],
    ['pnpm tsx src/server.ts', 'src/server.js'],
    ['pm2 start ./bin/www --name shop -i max', 'bin/www'],
    ['forever start server.js', 'server.js'],
    ['tsc -p . && node dist/server.js', 'dist/server.js'],
  ])('"%s" loads %s', (start, file) => expect(started(start, [file, 'a.js'])).toEqual({ file, launch: PLAIN }));

  test.each([
    [
      'cross-env A=1 B="two words" node x.js --port 80',
      { variables: { A: '1', B: 'two words' }, args: ['--port', '80'] },
    ],
    ['export A=a=b && node x.js', { variables: { A: 'a=b' } }],
    ['set A=1&& node x.js', { variables: { A: '1' } }],
    ['node -r dotenv/config x.js', { preloads: [{ specifier: 'dotenv/config', isImport: false }] }],
    ['NODE_OPTIONS="--import=./a.mjs" node x.js', { preloads: [{ specifier: './a.mjs', isImport: true }] }],
    ['node --env-file=.env --env-file b.env x.js', { envFiles: ['.env', 'b.env'] }],
    ['npx prisma migrate deploy && node x.js', { before: ['prisma migrate deploy'] }],
    ['yarn prisma migrate deploy && node x.js', { before: ['prisma migrate deploy'] }],
    ['pm2-runtime x.js -i 2 -- --quick', { args: ['--quick'] }],
    ['dotenv -e a.env -e b.env -- node x.js', { envFiles: ['b.env', 'a.env'] }],
    ['env-cmd node x.js', { envFiles: ['.env'] }],
    ['NODE_ENV=development A=1 nodemon x.js', { variables: { A: '1' } }],
    ['rm -rf dist && npm run build && rm -f a.pid && node x.js', { before: ['rm -f a.pid'] }],
    ['A=1 npm run serve -- --quick', { variables: { A: '1' }, args: ['--quick'] }],
    ['pnpm migrate && yarn serve', { before: ['node seed.js', 'echo "a && b"'] }],
    ['npm ci && npm run build && node --run serve', {}],
    ['fastify start -w -l info x.js', { program: 'fastify-cli/cli.js', args: ['start', '-l', 'info', 'x.js'] }],
  ])('"%s" keeps %j', (start, launch) => {
    const others = { serve: 'node x.js', build: 'tsc', migrate: 'tsx seed.ts', postmigrate: 'echo "a && b"' };
    expect(started(start, ['x.js', 'seed.js'], others)).toEqual({ file: 'x.js', launch: { ...PLAIN, ...launch } });
  });

  test.each([
    ['next start', 'next start'],
    ['PORT=3000 next start -p 3000', 'next start -p $PORT'],
    ['next build && next start -p ${PORT:-3000}', 'next start -p ${PORT:-3000}'],
    ['cd web && tsx y.ts', 'cd web && node y.js'],
    ['cd web && npm start', 'cd web && npm start'],
    ['npm start --prefix web', 'npm start --prefix web'],
    ['yarn next start', 'next start'],
    ['node --expose-gc x.js', 'node --expose-gc x.js'],
    ['tsx --conditions live x.ts', 'node --conditions live x.js'],
    ['A=$B node x.js', 'A=$B node x.js'],
    ['node seed.js; node x.js', 'node seed.js; node x.js'],
    ['npm start', 'npm start'],
  ])('"%s" is run as "%s"', (start, command) => {
    expect(started(start, ['next.config.js', 'x.js', 'seed.js', 'web/y.js'])).toEqual({ command });
  });

  test('does not run in the folder that an earlier script went to', () => {
    const launch = { ...PLAIN, before: ['( cd db && node seed.js )'] };
    expect(started('node x.js', ['x.js'], { prestart: 'cd db && node seed.js' })).toEqual({ file: 'x.js', launch });
  });

  test('gives way to start:prod only if it is for development', () => {
    const files = ['dist/main.js', 'live.js'];
    expect(started('nest start', files, { 'start:prod': 'node live' })).toMatchObject({ file: 'live.js' });
    expect(started('node dist/main', files, { 'start:prod': 'node live' })).toMatchObject({ file: 'dist/main.js' });
  });

  test('has its compiling steps set apart, with those of prestart', () => {
    const scripts = { prestart: 'npm run build:ts', 'build:ts': 'tsc', start: 'babel src -d out && node out' };
    expect(readStartScript({ scripts })?.builds).toEqual(['npm run build:ts', 'babel src -d out']);
  });

  test("is not passed over for a framework's own script", () => {
    const files = { 'next.config.js': '', 'middleware.js': 'export function middleware(request) {}' };
    expect(entryOf({ scripts: { start: 'next start' } }, files)).toEqual({ command: 'next start' });
  });

  test('that forks a cluster gets a process of its own', () => {
    const files = { 'x.js': 'if (cluster.isPrimary) cluster.fork();' };
    expect(entryOf({ scripts: { start: 'node x' } }, files)).toEqual({ command: 'node x.js' });
  });
});

describe('with both main and start', () => {
  const both = (start: string, main: string, more = {}) =>
    entryOf({ main: 'lib.js', scripts: { start } }, { 'lib.js': main, 'server.js': SERVER, ...more });

  test('the server goes ahead of a library, and a function ahead of the server', () => {
    expect(both('node server.js', LIBRARY)).toEqual({ file: 'server.js', launch: PLAIN });
    expect(both('node server.js', HANDLER)).toEqual({ file: 'lib.js' });
  });

  test('a function is known by the file that it comes from, or by the context that the script makes up', () => {
    expect(both('node server.js', "module.exports = require('./a');", { 'a.js': HANDLER })).toEqual({ file: 'lib.js' });
    const trial = { 'try.js': "require('./lib')({ request: {} }).then(console.log);" };
    expect(both('node try.js', 'module.exports = wrap(run);', trial)).toEqual({ file: 'lib.js' });
  });

  test('an installed program is run', () => {
    expect(both('next start', LIBRARY, { 'node_modules/.bin/next': '' })).toEqual({ command: 'next start' });
  });

  test.each([
    ['pm2', 'start ecosystem.config.js', 'in the background'],
    ['react-scripts', 'start', 'a tool for development'],
  ])('"%s %s" is not run, even if it is installed', (program, args, reason) => {
    const entry = both(`${program} ${args}`, SERVER, { [`node_modules/.bin/${program}`]: '' });
    expect(entry).toEqual({ file: 'lib.js', unused: expect.stringContaining(reason) });
  });

  test.each([
    ['cd dist && node lib.js', SERVER, 'its file does not exist'],
    ['pm2 start ecosystem.config.js', SERVER, 'pm2 is not installed'],
    ['wrangler dev', 'export default app;', 'wrangler is a tool for development'],
    ['node gone.js', SERVER, 'its file does not exist'],
    ['node --expose-gc lib.js', 'app.listen(3000);', 'lib.js does not read PORT'],
  ])('"%s" cannot work, so main is loaded', (start, main, reason) => {
    expect(both(start, main)).toEqual({ file: 'lib.js', unused: expect.stringContaining(reason) });
  });
});

test('the files that package.json names are known before they exist', () => {
  const scripts = { start: 'tsx seed.ts && tsx -r ./trace.ts src/server.ts' };
  expect(namedFiles({ main: 'a.js', scripts })).toEqual(['src/server.ts', './trace.ts', 'seed.ts', 'a.js']);
});

test('a project that was never built is told what is missing', () => {
  const unbuilt = project({ scripts: { start: 'nest start' } }, ['eslint.config.mjs']);
  expect(findNodeEntry(unbuilt)).toBeUndefined();
  expect(describeNoEntry(unbuilt)).toContain('package.json names dist/main, which does not exist');
});
