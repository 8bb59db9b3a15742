// What files cost that a function has, but does not read when it starts.
import { randomBytes } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isChosen } from './apps.mjs';
import { scratch } from './baselines.mjs';
import { DeployedFolder } from './deployed-folder.mjs';
import { HELLO } from './fission.mjs';
import { reportRatio } from './report.mjs';
import { alternateSamples, median } from './rounds.mjs';

const UNREAD = 10_000;
const PER_FOLDER = 100;
export const MORE_FILES = `${UNREAD.toLocaleString('en')} more files`;

/** `files` are what the start reads. The others go below `under`, and are assignments, which all three languages take. */
export const VARIANTS = {
  files: {
    title: "Node, in the app's folder",
    runtime: 'node',
    under: 'lib',
    ending: 'js',
    files: { 'index.js': HELLO },
  },
  node_modules: {
    title: 'Node, in an uploaded node_modules',
    runtime: 'node',
    under: 'node_modules',
    ending: 'js',
    // With no package.json that lists packages, the CLI uploads node_modules.
    files: { 'index.js': "module.exports = require('greeter');", 'node_modules/greeter/index.js': HELLO },
  },
  'python-files': {
    title: 'Python',
    runtime: 'python',
    under: 'lib',
    ending: 'py',
    files: { 'main.py': "def main():\n    return 'hello'\n" },
  },
  'shell-files': {
    title: 'shell',
    runtime: 'shell',
    under: 'lib',
    ending: 'sh',
    files: { 'main.sh': 'printf hello\n' },
  },
};

function deployWith(defer, fission, { runtime, under, ending, files }, count, flags) {
  const source = scratch(defer);
  // Each has 1 kB of its own, so that neither compression nor sharing makes the files free.
  const unread = Array.from({ length: count }, (_, index) => [
    `${under}/part${Math.floor(index / PER_FOLDER)}/file${index}.${ending}`,
    `value="${randomBytes(500).toString('hex')}"\n`,
  ]);
  for (const [name, text] of [...Object.entries(files), ...unread]) {
    mkdirSync(path.dirname(path.join(source, name)), { recursive: true });
    writeFileSync(path.join(source, name), text);
  }
  return DeployedFolder.deploy(fission, { source, runtime, answer: 'hello' }, flags);
}

/** Deploys a variant twice: as `many`, with the unread files, and as `none`. */
export async function deployPair(defer, fission, variant, flags) {
  return {
    many: await deployWith(defer, fission, variant, UNREAD, flags),
    none: await deployWith(defer, fission, variant, 0, flags),
  };
}

export async function compareUnreadFiles(defer, fission, { runtimes, samples }) {
  const chosen = Object.entries(VARIANTS).filter(([part, { runtime }]) => isChosen(part) && runtimes.includes(runtime));
  const subjects = {};
  for (const [part, variant] of chosen) {
    for (const [size, deployed] of Object.entries(await deployPair(defer, fission, variant))) {
      // The end of an instance with many files must not fall into the few milliseconds of the next measured call.
      subjects[`${part} ${size}`] = async () => {
        const time = await deployed.coldCall();
        await (size === 'many' ? deployed.untilCold() : fission.settle(variant.runtime));
        return time;
      };
    }
  }
  const results = await alternateSamples(subjects, samples);
  for (const [part, { title }] of chosen) {
    const [many, none] = ['many', 'none'].map((size) => results[`${part} ${size}`].map(median));
    reportRatio(`cold call with ${MORE_FILES}: ${title}`, 'ms', many, 'none', none, { atMost: 2 });
  }
}
