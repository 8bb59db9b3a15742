import { type App, pkg } from '../app.js';
import { realPackages } from '../real-packages.js';

/** Each way to read the file that `file` names. */
const READ_ALL_WAYS = `
  const { promisify } = require('node:util'), { text } = require('node:stream/consumers');
  module.exports = Promise.all([
    fs.promises.readFile(file, { encoding: 'utf8' }),
    promisify(fs.readFile)(file, 'utf8'),
    promisify(require('graceful-fs').readFile)(file, 'utf8'),
    text(fs.createReadStream(file)),
    fs.promises.open(file).then((handle) => handle.readFile('utf8').finally(() => handle.close())),
    fs.promises.readFile(require('node:url').pathToFileURL(file)).then(String),
    promisify(fs.stat)(file).then(({ size }) => size),
    promisify(fs.exists)(file),
  ]);`;
const readAllWays = (text: string) => [...Array(6).fill(text), text.length, true];

export const files: App = {
  title: 'files',
  packages: () => realPackages('graceful-fs'),
  cases: [
    {
      title: 'a template on the very first call',
      files: { 'package.json': '{}', 'views/page.html': '<p>page</p>' },
      cjs: `const file = path.join(__dirname, 'views/page.html'); ${READ_ALL_WAYS}`,
      gives: readAllWays('<p>page</p>'),
    },
    {
      title: 'a static file that no recorded call read',
      waits: true,
      files: { 'public/first.css': 'a {}', 'public/later.css': 'body {}' },
      cjs: `const file = 'public/' + process.env.STAGE + '.css'; ${READ_ALL_WAYS}`,
      gives: readAllWays('body {}'),
    },
    {
      title: 'a synchronous read that no recorded call made',
      waits: true,
      files: { 'texts/first.txt': 'one', 'texts/later.txt': 'two' },
      esm: `import { readFileSync } from 'node:fs';
        export default readFileSync(new URL('texts/' + process.env.STAGE + '.txt', import.meta.url), 'utf8');`,
      gives: 'two',
    },
    {
      title: 'bytes, which the reader may change',
      files: { 'lib/bytes.bin': Buffer.from([0, 255, 128]), 'run.sh': { content: 'true', mode: 0o755 } },
      cjs: `fs.readFileSync('lib/bytes.bin').fill(7);
        module.exports = [fs.readFileSync(__dirname + '/lib/../lib/bytes.bin', 'hex'), fs.readFileSync(Buffer.from('lib/bytes.bin'), 'utf8'),
          fs.statSync('run.sh').mode & 0o100, fs.lstatSync('lib').isDirectory()];`,
      gives: ['00ff80', '\0\uFFFD\uFFFD', 0o100, true],
    },
    {
      title: 'files that are not there, as dotenv looks for them',
      cjs: `module.exports = Promise.all([
        failure(() => fs.readFileSync(path.resolve('.env'), 'utf8')), failure(() => fs.promises.stat('views/no/such')),
        fs.existsSync('.env.' + process.env.SECRET), fs.existsSync(''), failure(() => fs.statSync('')),
        fs.existsSync(new URL('file://host/a'))]);`,
      gives: [{ code: 'ENOENT', path: 'ROOT/.env' }, { code: 'ENOENT' }, false, false, { code: 'ENOENT' }, false],
    },
    {
      title: 'paths that only look like those of packed files',
      waits: true,
      files: { 'here.txt': 'top', 'deep/here.txt': 'deep', 'deep/er/.keep': '', link: { symlink: 'deep/er' } },
      cjs: `module.exports = Promise.all(['here.txt', 'link/../here.txt', 'no/../here.txt', 'here.txt/', 'here.txt/.', 'deep']
        .map((name) => failure(() => fs.readFileSync(name, 'utf8'))));`,
      gives: [
        { succeeded: 'top' },
        { succeeded: 'deep' },
        { code: 'ENOENT' },
        { code: 'ENOTDIR' },
        { code: 'ENOTDIR' },
        { code: 'EISDIR' },
      ],
    },
    {
      title: 'a way out of the folder that leads through one of its own',
      waits: true,
      cjs: `module.exports = fs.existsSync(__dirname + '/views/../..');`,
      gives: true,
    },
    {
      title: 'a package that reads its manifest from a folder below',
      files: pkg(
        'reader',
        { main: 'lib/in/a.js' },
        { 'lib/in/a.js': `module.exports = require('fs').readFileSync(__dirname + '/../../package.json', 'utf8');` },
      ),
      cjs: `module.exports = JSON.parse(require('reader')).name;`,
      gives: 'reader',
    },
    {
      title: 'a question of access that fails',
      waits: true,
      cjs: `fs.readFileSync('here.txt'); module.exports = failure(() => fs.accessSync('here.txt', fs.constants.X_OK));`,
      gives: { code: 'EACCES', path: 'here.txt' },
    },
    {
      title: 'loading all that a folder holds',
      files: Object.fromEntries(['b', 'A', 'é', '_'].map((name) => [`routes/${name}.js`, `exports.name = '${name}';`])),
      cjs: `module.exports = fs.readdirSync(__dirname + '/routes').map((name) => require('./routes/' + name).name);`,
      gives: ['A', '_', 'b', 'é'],
    },
    {
      title: 'walking a tree',
      waits: true,
      cjs: `module.exports = fs.promises.readdir('deep', { recursive: true, withFileTypes: true })
        .then((all) => [all.map((entry) => entry.name + entry.isFile()).sort(), fs.realpathSync('link')]);`,
      gives: [['.keeptrue', 'erfalse', 'here.txttrue'], 'ROOT/deep/er'],
    },
    {
      title: 'an asynchronous read lets the event loop turn',
      cjs: `let turned = false;
        setImmediate(() => (turned = true));
        module.exports = (async () => {
          for (let reads = 0; reads < 100 && !turned; reads++) await fs.promises.readFile('here.txt');
          return turned;
        })();`,
      gives: true,
    },
    {
      title: 'process.chdir',
      waits: true,
      cjs: `process.chdir('deep');
        module.exports = [process.cwd(), fs.readFileSync('here.txt', 'utf8')];
        process.chdir('..');`,
      gives: ['ROOT/deep', 'deep'],
    },
    {
      title: 'a socket in one of the folders',
      waits: true,
      cjs: `const server = new (require('node:net').Server)();
        module.exports = failure(() => require('node:events').once(server.listen('deep/socket'), 'listening'))
          .finally(() => server.close());`,
      gives: { succeeded: [] },
    },
  ],
};

export const withoutManifest: App = {
  title: 'a folder that came without a package.json',
  cases: [
    {
      title: 'the one that the runtime adds is there from the start',
      cjs: `module.exports = [fs.existsSync('package.json'), require('./package.json'), fs.readdirSync('.')];`,
      gives: [true, {}, ['case-0.cjs', 'helpers.cjs', 'index.js', 'package.json', 'witness.txt']],
    },
  ],
};
