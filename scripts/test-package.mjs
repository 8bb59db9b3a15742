// Installs the package outside the checkout, as users do, and deploys with its two bins. Needs the registry, and Git.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { cleanEnv } from '../test/support/bundle.mjs';
import { Daemon, makeTempFolder, removeFolder } from '../test/support/processes.mjs';
import { eventually } from '../test/support/wait.mjs';
import { root } from './lib/checkout.mjs';

const work = makeTempFolder();
const run = (cwd, program, args, env = process.env) =>
  execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
const npm = (cwd, ...args) =>
  run(cwd, process.execPath, [process.env.npm_execpath, ...args, '--prefer-offline', '--loglevel=error']);

/** The files of the checkout as they are now, committed to a repository of their own. Nothing is built there. */
function makeRepository() {
  const repository = path.join(work, 'repository');
  const files = run(root, 'git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard']).split('\0');
  for (const file of files.filter((name) => name && existsSync(path.join(root, name)))) {
    cpSync(path.join(root, file), path.join(repository, file));
  }
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  run(repository, 'git', ['init', '-q']);
  run(repository, 'git', ['add', '.']);
  run(repository, 'git', [...identity, 'commit', '-qm', 'Test']);
  return repository;
}

function pack(destination, cwd, ...source) {
  npm(cwd, 'pack', ...source, '--pack-destination', destination);
  return path.join(destination, readdirSync(destination)[0]);
}

/** Installs into a folder, and gives where the bins and the package are. */
function install(folder, source, isGlobal) {
  writeFileSync(path.join(folder, 'package.json'), '{ "private": true }');
  npm(folder, 'install', source, '--no-audit', '--no-fund', ...(isGlobal ? ['--global', '--prefix', folder] : []));
  const [bins, modules] = isGlobal ? ['bin', 'lib/node_modules'] : ['node_modules/.bin', 'node_modules'];
  return { bins: path.join(folder, bins), installed: path.join(folder, modules, 'fission-ts') };
}

async function deployAndCall(folder, { bins, installed }) {
  const ports = ['controller', 'router', 'poolmgr', 'router-admin'].map((role) => `--${role}-port=0`);
  const options = { cwd: folder, env: cleanEnv(), stdio: ['ignore', 'pipe', 'pipe', 'ipc'] };
  const bundle = new Daemon(path.join(bins, 'fission-bundle'), [...ports, '--data-dir=data'], options).spawn();
  let urls;
  bundle.child.once('message', (message) => ({ urls } = message));
  try {
    await eventually(() => urls !== undefined || !bundle.running);
    assert.ok(urls, bundle.output);
    const env = cleanEnv({ FISSION_URL: urls.controller });
    const fission = (...args) => run(folder, path.join(bins, 'fission'), args, env);
    const text = async (url) => (await fetch(url)).text();

    const output = fission('deploy', path.join(installed, 'examples', 'hello.js'), '--url', '/hi');
    assert.ok(output.includes(`${urls.router}/hi`), output);
    assert.equal(await text(`${urls.router}/hi`), 'Hello, world!\n');
    // A build needs what only the published dependencies bring.
    fission('deploy', path.join(installed, 'examples', 'converter'), '--prefix', '/c');
    assert.match(await text(`${urls.router}/c/convert?value=2&from=km&to=m`), /"result":2000/);
    for (const page of ['docs', 'console']) assert.equal((await fetch(`${urls.controller}/${page}`)).status, 200, page);
    assert.equal(await bundle.stop(), 0);
  } finally {
    await bundle.stop('SIGKILL');
  }
}

try {
  assert.notEqual(process.platform, 'win32', 'This check starts the bins as POSIX programs.');
  const repository = makeRepository();
  const gitUrl = `git+${pathToFileURL(repository).href}`;
  const installs = {
    'a local install from a Git URL': (folder) => install(folder, gitUrl, false),
    'a local install from npm pack in a fresh clone': (folder) => install(folder, pack(folder, repository), false),
    // scripts/prepare.mjs tells why this takes two steps.
    'a global install from npm pack of a Git URL': (folder) => install(folder, pack(folder, folder, gitUrl), true),
  };
  for (const [title, installIn] of Object.entries(installs)) {
    const folder = mkdtempSync(path.join(work, 'user-'));
    const places = installIn(folder);
    await deployAndCall(folder, places);
    const notices = readFileSync(path.join(places.installed, 'dist', 'THIRD-PARTY-NOTICES.txt'), 'utf8');
    for (const name of ['@nestjs/core', 'preact'])
      assert.match(notices, new RegExp(`==== ${name} [^=]+====[^=]+Copyright`));
    console.log(`ok: ${title}`);
    removeFolder(folder);
  }
} finally {
  removeFolder(work);
}
