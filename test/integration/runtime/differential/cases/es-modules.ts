import { type App, pkg } from '../app.js';

export const esModules: App = {
  title: 'ES modules, in a folder with an odd name',
  shared: 'dossier é 日本 100%',
  cases: [
    {
      title: 'import.meta',
      atLoad: true,
      files: { 'package.json': '{ "type": "module", "imports": { "#own": { "node": "./own.js" } } }', 'own.js': '' },
      esm: `export default { ...import.meta, keys: Object.keys(import.meta),
        resolved: ['#own', './own.js', 'fs'].map((name) => import.meta.resolve(name)) };`,
      gives: { url: 'file://ROOT/case-0.mjs', dirname: 'ROOT', filename: 'ROOT/case-0.mjs' },
    },
    {
      title: 'live bindings, circular imports and top-level await, in their order',
      atLoad: true,
      files: {
        'order.js': 'export const order = [];',
        'even.js': `import { order } from './order.js'; import { odd } from './odd.js'; order.push('even');
          export let calls = 0; export function even(n) { calls++; return n === 0 || odd(n - 1); }`,
        'odd.js': `import { order } from './order.js'; import { even } from './even.js'; order.push('odd');
          await new Promise((resolve) => setImmediate(resolve)); order.push('awaited');
          export const odd = (n) => n !== 0 && even(n - 1);`,
        'sibling.js': `import { order } from './order.js'; order.push('sibling');`,
      },
      esm: `import { even, calls } from './even.js'; import './sibling.js'; import { order } from './order.js';
        export default [calls, even(4), calls, order];`,
      gives: [0, true, 3, ['odd', 'sibling', 'awaited', 'even']],
    },
    {
      title: 'a computed import gives the instance that a static one gives',
      files: { 'lib/one.js': `export const load = (name) => import(name);` },
      esm: `import * as one from './lib/one.js';
        const file = path.resolve('lib', 'one.js'), { href } = new URL('lib/one.js', import.meta.url);
        const all = [import('./lib/' + 'one.js'), import(href), one.load('./one.js'), eval('import("./lib/one.js")')];
        export default [file, ...(await Promise.all(all)).map((other) => other === one)];`,
      gives: ['ROOT/lib/one.js', true, true, true, true],
    },
    {
      title: 'imports that no recorded call made, and one with a query',
      waits: true,
      files: { 'two.js': 'export const url = import.meta.url;', 'unseen.js': `export * as two from './two.js';` },
      esm: `import * as two from './two.js';
        export default [later && (await import('./unseen.js')).two === two, (await import('./two.js?' + process.env.SECRET)).url];`,
      gives: [true, 'file://ROOT/two.js?hush-of-a-later-instance'],
    },
    {
      title: 'conditions, patterns, and a package with both formats',
      files: pkg(
        'dual',
        {
          exports: {
            '.': { browser: './no.js', node: { import: './esm.mjs', require: './cjs.js' } },
            './parts/*': './src/*.js',
          },
        },
        {
          'esm.mjs': `export { default as part } from 'dual/parts/a'; export const kind = 'esm';`,
          'cjs.js': `exports.kind = 'cjs'; exports.part = require('dual/parts/a');`,
          'src/a.js': 'module.exports = {};',
        },
      ),
      esm: `import { kind, part } from 'dual'; import { createRequire } from 'node:module';
        const required = createRequire(import.meta.url)('dual');
        export default [kind, required.kind, part === required.part];`,
      gives: ['esm', 'cjs', true],
    },
    {
      title: 'the named exports of CommonJS, through a re-export',
      files: pkg('old', {}, { 'index.js': `module.exports = require('./real');`, 'real.js': 'exports.named = 1;' }),
      esm: `import * as old from 'old'; export default { ...old };`,
      gives: { named: 1, default: { named: 1 } },
    },
    {
      title: 'JSON, a package with no type, a shebang and a byte order mark',
      files: {
        'data.json': '{ "a": 1 }',
        ...pkg('typeless', { main: 'main.js' }, { 'main.js': 'export default typeof require;' }),
        'shebang.js': '#!/usr/bin/env node\nexport default 2;',
        'mark.js': '\uFEFFexport default 3;',
      },
      esm: `import data from './data.json' with { type: 'json' }; import typeless from 'typeless';
        import two from './shebang.js'; import three from './mark.js';
        export default [data, typeless, two, three, (await failure(() => import('./data.json'))).name];`,
      gives: [{ a: 1 }, 'undefined', 2, 3, 'TypeError'],
    },
    {
      title: 'names with spaces, accents and signs',
      files: {
        'ü 語/a #1%.js': `export default [import.meta.url, (await import('./b c.cjs')).default];`,
        'ü 語/b c.cjs': `module.exports = import('../own.js').then(() => __filename);`,
      },
      esm: `import found from './ü 語/a %231%25.js'; export default Promise.all(found);`,
      gives: ['file://ROOT/%C3%BC%20%E8%AA%9E/a%20%231%25.js', 'ROOT/ü 語/b c.cjs'],
    },
    {
      title: 'a missing optional dependency',
      esm: `export default Promise.all([failure(() => import('@not/installed/sub')), failure(() => import.meta.resolve('absent'))]);`,
      gives: [{ code: 'ERR_MODULE_NOT_FOUND' }, { code: 'ERR_MODULE_NOT_FOUND' }],
    },
    {
      title: 'TypeScript that Node strips by itself, where it can',
      waits: true,
      files: { 'typed.mts': 'export const a: number = 1;', 'typed.cts': 'const b: number = 2; exports.b = b;' },
      esm: `const names = process.features.typescript ? ['./typed.mts', './typed.cts'] : [];
        const [{ a } = { a: 1 }, { b } = { b: 2 }] = await Promise.all(names.map((name) => import(name)));
        export default [a, b, fs.realpathSync('typed.mts')];`,
      gives: [1, 2, 'ROOT/typed.mts'],
    },
    {
      title: 'imports that fail',
      waits: true,
      files: { 'wrong.js': `import { nothing } from './own.js';` },
      esm: `const failures = [];
        for (const name of ['./absent.js', './lib', 'dual/cjs.js', './wrong.js']) failures.push(await failure(() => import(name)));
        export default failures;`,
      gives: [
        { code: 'ERR_MODULE_NOT_FOUND' },
        { code: 'ERR_UNSUPPORTED_DIR_IMPORT' },
        { code: 'ERR_PACKAGE_PATH_NOT_EXPORTED' },
        { name: 'SyntaxError' },
      ],
    },
  ],
};
