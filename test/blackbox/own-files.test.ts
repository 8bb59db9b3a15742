// Each function reads five files, after writing to them if it is asked to. Where packages are shared, the write into
// `shared` is refused; everywhere else it changes that instance's file alone.
import { describe, expect, test } from '@jest/globals';
import { makeZip } from '../support/archives.js';
import { describeWith } from '../support/needs.js';
import { nextVersion, untilPrepared } from '../support/packs.js';
import { useSharedPlatform } from '../support/platform.js';

const platform = useSharedPlatform();

const NODE = `const fs = require('fs');
const names = ['new.js', 'own.js', 'node_modules/dep/new.js', 'node_modules/dep/replaced.js', 'node_modules/dep/shared.js'];
module.exports = async ({ request }) => {
  if (request.query.write) {
    fs.rmSync(names[3]);
    for (const name of names) try { fs.writeFileSync(name, 'module.exports = "written"'); } catch {}
  }
  return names.map((name) => (fs.existsSync(name) ? require('./' + name) : 'none')).join(' ');
};`;

const PYTHON = `import os
from flask import request
NAMES = ["new.txt", "own.txt", ".packages/dep/new.txt", ".packages/dep/replaced.txt", ".packages/dep/shared.txt"]
def main():
    if request.args.get("write"):
        os.remove(NAMES[3])
        for name in NAMES:
            try:
                with open(name, "w") as file: file.write("written")
            except PermissionError: pass
    return " ".join(open(name).read() if os.path.exists(name) else "none" for name in NAMES)
`;

const SHELL = `#!/bin/sh
names='new.txt own.txt node_modules/dep/new.txt node_modules/dep/replaced.txt node_modules/dep/shared.txt'
if [ "$QUERY_STRING" = write=1 ]; then
  rm -f node_modules/dep/replaced.txt
  for name in $names; do (printf written >$name) 2>/dev/null; done
fi
for name in $names; do printf '%s ' "$(cat $name 2>/dev/null || echo none)"; done
`;

const AS_STORED = 'none stored none stored stored';

const suite = (environment: string, main: Record<string, string>, packages: string) => () => {
  test('what an instance writes reaches neither one that runs beside it nor a later one', async () => {
    const [ending, content] = environment === 'node' ? ['js', 'module.exports = "stored"'] : ['txt', 'stored'];
    const stored = ['own', `${packages}/dep/replaced`, `${packages}/dep/shared`];
    const code = makeZip({ ...main, ...Object.fromEntries(stored.map((name) => [`${name}.${ending}`, content])) });
    const read = async (path: string) => (await platform.call(path)).text.trim();

    // Versions of the same code share all that instances of one version do, and a call can choose between them.
    const { name, uid, path } = await platform.deploy(code, { environment: { name: environment } });
    await platform.createRoute(`/${name}-beside`, name, { function: { name, uid } });
    const writer = await nextVersion(platform, name, { maxQueued: 5 });
    expect(await read(`/${name}-beside`)).toBe(AS_STORED);

    expect(await read(`${path}?write=1`)).toMatch(/^written written written written (written|stored)$/);
    expect(await read(`/${name}-beside`)).toBe(AS_STORED);

    // The later instances start from the pack that the writer has made.
    if (environment === 'node') await untilPrepared(platform, writer);
    for (const maxQueued of [6, 7]) {
      await nextVersion(platform, name, { maxQueued });
      expect(await read(path)).toBe(AS_STORED);
    }
  });
};

describeWith('python', 'Python', suite('python', { 'main.py': PYTHON }, '.packages'));
describeWith('sh', 'shell', suite('shell', { 'main.sh': SHELL }, 'node_modules'));
describe('Node', suite('node', { 'index.js': NODE }, 'node_modules'));
