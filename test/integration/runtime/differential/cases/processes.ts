import { type App, pkg } from '../app.js';
import { realPackages } from '../real-packages.js';

const REPORT = `[__filename, require('./beside.json'), process.execArgv]`;

export const processes: App = {
  title: 'native modules, threads and processes',
  packages: () => realPackages('lmdb'),
  cases: [
    {
      title: 'a native module, which writes a file that the pack holds',
      waits: true,
      files: { 'store.mdb': '' },
      cjs: `const before = fs.readFileSync('store.mdb').length;
        const store = require('lmdb').open('store.mdb');
        store.putSync('key', { stage: process.env.STAGE });
        module.exports = [before, store.get('key'), fs.readFileSync('store.mdb').length > 0];`,
      gives: [0, { stage: 'later' }, true],
    },
    {
      title: 'a worker from a file of a package',
      waits: true,
      files: pkg(
        'tool',
        {},
        {
          'beside.json': '"beside"',
          'worker.js': `require('node:worker_threads').parentPort.postMessage(${REPORT});`,
          'child.js': `process.send(${REPORT}, () => process.disconnect());`,
          'run.sh': { content: '#!/bin/sh\ncat "${0%/*}/beside.json"', mode: 0o755 },
        },
      ),
      esm: `import { Worker } from 'node:worker_threads'; import { once } from 'node:events';
        const worker = new (class extends Worker {})(new URL('node_modules/tool/worker.js', import.meta.url));
        export default [...await once(worker, 'message'), worker instanceof Worker];`,
      gives: [['ROOT/node_modules/tool/worker.js', 'beside', []], true],
    },
    {
      title: 'a forked file of a package',
      waits: true,
      cjs: `const child = require('node:child_process').fork(__dirname + '/node_modules/tool/child.js');
        module.exports = require('node:events').once(child, 'message').then(([message]) => message);`,
      gives: ['ROOT/node_modules/tool/child.js', 'beside', []],
    },
    {
      title: 'a program of a package, through promisify',
      waits: true,
      esm: `import { execFile } from 'node:child_process'; import { promisify } from 'node:util';
        export default promisify(execFile)('node_modules/tool/run.sh');`,
      gives: { stdout: '"beside"', stderr: '' },
    },
  ],
};
