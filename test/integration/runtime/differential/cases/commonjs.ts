import { expect } from '@jest/globals';
import { type App, pkg } from '../app.js';

export const commonJs: App = {
  title: 'CommonJS',
  cases: [
    {
      title: 'the variables of a module',
      atLoad: true,
      files: {
        'package.json': '{}',
        'lib/scope.js': `module.exports = [__dirname, __filename, module.id, this === exports, arguments.length,
          module.paths[0], module.loaded, module.parent.filename, Object.keys(module), Object.keys(require)];`,
      },
      cjs: `module.exports = { ...require('./lib/scope') };`,
      gives: { 0: 'ROOT/lib', 1: 'ROOT/lib/scope.js', 3: true, 4: 5 },
    },
    {
      title: 'a computed request gives the instance that a static one gives',
      files: { 'one/index.js': 'module.exports = {};' },
      cjs: `const one = require('./one'), name = ['o', 'ne'].join('');
        module.exports = import('./' + name + '/index.js').then((imported) =>
          [require('./' + name + '/index'), require(path.join(__dirname, name)), imported.default].map((x) => x === one));`,
      gives: [true, true, true],
    },
    {
      title: 'a request that no recorded call made gives that instance too',
      waits: true,
      files: { 'two.js': 'module.exports = {};', 'unseen.js': `module.exports = require('./two');` },
      cjs: `module.exports = require('./two') === require(later ? './unseen' : './two');`,
      gives: true,
    },
    {
      title: 'circular requires',
      files: {
        'ping.js': `exports.early = 1; exports.saw = require('./pong').saw; exports.late = 2;`,
        'pong.js': `exports.saw = Object.keys(require('./ping'));`,
      },
      cjs: `module.exports = require('./ping');`,
      gives: { early: 1, saw: ['early'], late: 2 },
    },
    {
      title: 'require.resolve and require.cache',
      files: {
        'counter.js': 'module.exports = globalThis.count = (globalThis.count ?? 0) + 1;',
        'never.js': 'throw 1',
      },
      cjs: `const file = require.resolve('./counter'), counts = [require(file), require(file)];
        delete require.cache[file];
        counts.push(require('./counter'));
        require.cache[file].exports = 'replaced';
        module.exports = [counts, require('./counter'), require.resolve('./never'), require.resolve('./never') in require.cache,
          module.children.map((child) => child.id)];`,
      gives: [
        [1, 1, 2],
        'replaced',
        'ROOT/never.js',
        false,
        ['ROOT/helpers.cjs', 'ROOT/counter.js', 'ROOT/counter.js'],
      ],
    },
    {
      title: 'search paths that a variable chooses',
      waits: true,
      files: { 'first/plugin.js': 'module.exports = 1;', 'later/plugin.js': 'module.exports = 2;' },
      cjs: `const folder = path.resolve(process.env.STAGE), resolved = require.resolve('./plugin', { paths: [folder] });
        module.paths.unshift(folder);
        module.exports = [resolved, require('plugin')];`,
      gives: ['ROOT/later/plugin.js', 2],
    },
    {
      title: 'a missing optional dependency',
      files: pkg('optional', {}, { 'index.js': `module.exports = () => require('not-installed/sub');` }),
      cjs: `module.exports = failure(require('optional'));`,
      gives: { code: 'MODULE_NOT_FOUND', message: expect.stringContaining('- ROOT/node_modules/optional/index.js') },
    },
    {
      title: 'a missing module that a variable names',
      waits: true,
      cjs: `module.exports = Promise.all([failure(() => require(process.env.SECRET)), failure(() => import(process.env.SECRET))]);`,
      gives: [{ code: 'MODULE_NOT_FOUND' }, { code: 'ERR_MODULE_NOT_FOUND' }],
    },
    {
      title: 'two versions of one package',
      files: {
        ...pkg('versioned', { main: 'main' }, { 'main.js': 'module.exports = 1;' }),
        ...pkg('user', {}, { 'index.js': `module.exports = require('versioned');` }),
        'node_modules/user/node_modules/versioned/index.js': 'module.exports = 2;',
      },
      cjs: `module.exports = [require('versioned'), require('user')];`,
      gives: [1, 2],
    },
    {
      title: 'a linked package',
      files: {
        'packages/linked/index.js': 'module.exports = { __dirname };',
        'node_modules/linked': { symlink: '../packages/linked' },
      },
      cjs: `module.exports = [require('linked'), require('linked') === require('./packages/linked')];`,
      gives: [{ __dirname: 'ROOT/packages/linked' }, true],
    },
    {
      title: 'shebangs, byte order marks, JSON, a return at the top, and no ending',
      files: {
        'shebang.js': '#!/usr/bin/env node\r\nmodule.exports = 1; // There is no line break.',
        'mark.js': `\uFEFF'use strict'; module.exports = (function () { return this; })() ?? 2;`,
        'mark.json': '\uFEFF3',
        'return.js': 'module.exports = 4; return; module.exports = 0;',
        bare: 'module.exports = 5;',
        'empty.js': '',
      },
      cjs: `module.exports = ['shebang', 'mark', 'mark.json', 'return', 'bare', 'empty'].map((name) => require('./' + name));`,
      gives: [1, 2, 3, 4, 5, {}],
    },
    {
      title: 'require of ES modules, with a type and without',
      files: {
        ...pkg('modern', { type: 'module' }, { 'index.js': `export * from './a.js';`, 'a.js': 'export const a = {};' }),
        'typeless.js': `export default import.meta.url;`,
      },
      cjs: `module.exports = import('modern').then(({ a }) => [a === require('modern').a, { ...require('./typeless') }]);`,
      gives: [true, { default: 'file://ROOT/typeless.js' }],
    },
    {
      title: 'modules that fail',
      waits: true,
      files: {
        'throws.js': `throw new RangeError('no');`,
        'broken.js': 'const = 1;',
        'broken.json': '{',
        'awaits.mjs': 'await 0;',
      },
      cjs: `module.exports = Promise.all(['throws', 'throws', 'broken.js', 'broken.json', 'awaits.mjs']
        .map((name) => failure(() => require('./' + name))));`,
      gives: [
        { message: 'no' },
        { message: 'no' },
        { name: 'SyntaxError' },
        { name: 'SyntaxError' },
        { code: 'ERR_REQUIRE_ASYNC_MODULE' },
      ],
    },
    {
      title: 'top-level code that branches on a variable',
      atLoad: true,
      cjs: `const secret = process.env.SECRET, read = eval('() => "' + secret + '"');
        module.exports = later ? ['later', secret, read()] : ['first', secret, read()];`,
      gives: ['later', 'hush-of-a-later-instance', 'hush-of-a-later-instance'],
    },
    {
      title: "Node's internals stay hidden",
      files: pkg('internal', {}, { 'errors.js': `module.exports = 'own';` }),
      cjs: `const { builtinModules, isBuiltin } = require('node:module');
        module.exports = { own: require('internal/errors'), flags: process.execArgv, is: isBuiltin('internal/util'), builtinModules };`,
      gives: { own: 'own', flags: [], is: false },
    },
  ],
};
