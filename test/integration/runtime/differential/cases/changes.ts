// The first instance loads a file as it is stored, so the pack holds it. A later one changes it first.
import type { App, Case } from '../app.js';

const [OLD, NEW] = ['old', 'new'].map((word) => `module.exports = "${word}";`);

/** The new text is as long as the old, which is all that V8 checks of a code cache. */
const rewritten = (title: string, name: string, change: string): Case => ({
  title,
  alone: true,
  files: { [name]: OLD, [`${name}.new`]: NEW },
  cjs: `const file = '${name}';
    module.exports = (async () => {
      if (later) await (${change});
      return [require('./' + file), fs.readFileSync(file, 'utf8')];
    })();`,
  gives: ['new', NEW],
});

export const changes: App = {
  title: 'an app that changes its files',
  cases: [
    rewritten('a module rewritten directly', 'direct.js', `fs.promises.writeFile(file, '${NEW}')`),
    rewritten(
      'a module rewritten by a child',
      'child.js',
      `require('node:child_process').execFileSync('cp', [file + '.new', file])`,
    ),
    rewritten(
      'a module rewritten by a worker',
      'worker.js',
      `require('node:events').once(new (require('node:worker_threads').Worker)(
        'require("fs").renameSync("worker.js.new", "worker.js")', { eval: true }), 'exit')`,
    ),
    {
      title: 'a generated module that hides a stored one, and one that was missing',
      alone: true,
      files: { 'package.json': '{}', 'config/index.js': OLD },
      cjs: `if (later) for (const file of ['config.js', 'generated.js']) fs.writeFileSync(file, '${NEW}');
        module.exports = Promise.all(['./config', './generated'].map((name) => failure(() => require(name))));`,
      gives: [{ succeeded: 'new' }, { succeeded: 'new' }],
    },
    {
      title: 'a stored log that grows',
      alone: true,
      files: { 'app.log': 'stored' },
      cjs: `if (later) fs.appendFileSync('app.log', ' and more'); module.exports = fs.readFileSync('app.log', 'utf8');`,
      gives: 'stored and more',
    },
    // From here on it is the first instance that changes things, and no later one may notice.
    {
      title: 'what the first instance wrote, or made of a stored file, reaches no other',
      waits: true,
      files: { 'mine.js': OLD, 'typed/package.json': '{}', 'typed/kind.js': 'globalThis.kind = typeof module;' },
      cjs: `if (!later) {
          for (const file of ['mine.js', 'extra.js']) fs.writeFileSync(file, 'module.exports = "' + process.env.SECRET + '";');
          fs.writeFileSync('typed/package.json', '{ "type": "module" }');
        }
        require('./typed/kind.js');
        module.exports = Promise.all([kind, require('./mine.js'), failure(() => require('./extra.js'))]);`,
      gives: ['object', 'old', { code: 'MODULE_NOT_FOUND' }],
    },
  ],
};
