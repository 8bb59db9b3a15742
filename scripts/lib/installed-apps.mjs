// Downloads and installs each app's locked packages once. Nothing else in a benchmark or on a cluster needs a registry.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cachedFolder } from './cache.mjs';
import { root } from './checkout.mjs';
import { preparePython } from '../../test/support/python.mjs';

const run = (cwd, program, args) => execFileSync(program, args, { cwd, stdio: ['ignore', 'ignore', 'inherit'] });

/** What a Node app's lock file lists, each with the name that `npm pack` gives its archive. */
export function lockedPackages({ source }) {
  const { packages } = JSON.parse(readFileSync(path.join(source, 'package-lock.json'), 'utf8'));
  return Object.entries(packages)
    .filter(([place]) => place !== '')
    .map(([place, { version, integrity }]) => {
      const name = place.split('node_modules/').at(-1);
      return { name, version, integrity, file: `${name.replace('@', '').replace('/', '-')}-${version}.tgz` };
    });
}

function installForNode(app, { folder, downloads }) {
  const quietly = ['--prefer-offline', '--loglevel=error'];
  run(folder, 'npm', ['ci', '--omit=dev', '--no-audit', '--no-fund', ...quietly]);
  run(downloads, 'npm', ['pack', ...lockedPackages(app).map(({ name, version }) => `${name}@${version}`), ...quietly]);
}

export const pythonOfImage = () =>
  /PYTHON_IMAGE=python:([\d.]+)/.exec(readFileSync(path.join(root, 'Dockerfile'), 'utf8'))[1];

function installForPython({ requirements = ['--requirement=requirements.txt'] }, { folder, downloads }, pythonVersion) {
  const wheels = ['--quiet', '--only-binary=:all:', ...(pythonVersion ? [`--python-version=${pythonVersion}`] : [])];
  const pip = (verb, ...args) => run(folder, preparePython(), ['-m', 'pip', verb, ...wheels, ...requirements, ...args]);
  pip('download', `--dest=${downloads}`);
  pip('install', '--no-index', `--find-links=${downloads}`, '--target=.packages');
}

/** Go's download cache is laid out as a module proxy is. */
function downloadForGo({ folder, downloads }) {
  const env = { ...process.env, GOMODCACHE: path.join(folder, 'modules'), GOFLAGS: '-modcacherw' };
  execFileSync('go', ['mod', 'download'], { cwd: folder, env });
  renameSync(path.join(env.GOMODCACHE, 'cache', 'download'), path.join(downloads, 'go'));
}

const placesIn = (context) => ({
  context,
  folder: path.join(context, 'app'),
  downloads: path.join(context, 'downloads'),
});

/**
 * Gives the app with `folder`, a copy that has its packages, `downloads`, their archives, and `context`, which holds
 * both. `pythonVersion` is for another Python than this machine's.
 */
export function installed(app, { pythonVersion } = {}) {
  const files = readdirSync(app.source, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => [name, readFileSync(path.join(app.source, name), 'utf8')]);
  const python = app.runtime === 'python' && (pythonVersion ?? preparePython());
  const context = cachedFolder(`app-${app.name}`, [files, python, app.requirements], (unfinished) => {
    console.error(`Installing the packages of ${app.name}...`);
    const places = placesIn(unfinished);
    for (const folder of [places.folder, places.downloads]) mkdirSync(folder);
    for (const [name, text] of files) writeFileSync(path.join(places.folder, name), text);
    if (app.runtime === 'node') installForNode(app, places);
    else if (app.runtime === 'go') downloadForGo(places);
    else installForPython(app, places, pythonVersion);
  });
  return { ...app, ...placesIn(context) };
}
