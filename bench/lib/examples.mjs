// The apps of examples/, with a call that each answers, and a change of one line that shows in the answer.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../scripts/lib/checkout.mjs';
import { findProgram } from '../../test/support/programs.mjs';
import { preparePython } from '../../test/support/python.mjs';
import { isChosen } from './apps.mjs';
import { reportMissing } from './report.mjs';

const TEA = { name: 'Green tea', cents: 450 };
const folderOf = (name) => path.join(root, 'examples', name);
const goPage = (text) => readFileSync(path.join(folderOf('go'), 'templates/index.html'), 'utf8').replace('{{.}}', text);

/** An `answer` gets the prefix of the app's route. A change turns `from` into `to`, in `file` and in the answer. */
const EXAMPLES = [
  {
    name: 'express',
    runtime: 'node',
    call: 'products/tea',
    answer: () => JSON.stringify({ id: 'tea', ...TEA }),
    change: { file: 'routes/products.js', from: 'Green tea', to: 'Black tea' },
  },
  {
    name: 'nest',
    runtime: 'node',
    answer: () => 'Hello from Nest!',
    change: { file: 'src/app.service.ts', from: 'Hello from', to: 'Welcome to' },
  },
  {
    name: 'fastapi',
    runtime: 'python',
    call: 'items/tea',
    answer: () => JSON.stringify({ sku: 'tea', ...TEA, cents: 415, count: 40 }),
    change: { file: 'app/main.py', from: 'Green tea', to: 'Black tea' },
  },
  {
    name: 'go',
    runtime: 'go',
    answer: goPage,
    change: {
      file: 'internal/links/routes.go',
      from: 'r.Header.Get("X-Forwarded-Prefix")',
      to: '"/changed"',
      answer: () => goPage('/changed'),
    },
  },
].map((app) => ({ ...app, source: folderOf(app.name) }));

const IS_INSTALLED = { node: () => true, python: () => preparePython(), go: () => findProgram('go') };

/** Gives those of the named examples that BENCH_APPS allows, and reports any whose language is missing. */
export function chosenExamples(names = EXAMPLES.map(({ name }) => name)) {
  return EXAMPLES.filter(({ name }) => names.includes(name) && isChosen(name)).filter(({ name, runtime }) => {
    if (!IS_INSTALLED[runtime]()) reportMissing(name, runtime);
    return IS_INSTALLED[runtime]();
  });
}

/** Gives the app in a new folder, without whatever a developer has installed or built in the example. */
export function copied(app, folder) {
  const filter = (file) => !/^(node_modules|dist|\.venv|__pycache__)$/.test(path.basename(file));
  cpSync(app.source, folder, { recursive: true, filter });
  return { ...app, source: folder };
}

/** Makes the change in a copy, and gives the app with its new answer. */
export function changed(app) {
  const { file, from, to, answer = (prefix) => app.answer(prefix).replace(from, to) } = app.change;
  const text = readFileSync(path.join(app.source, file), 'utf8');
  if (!text.includes(from)) throw new Error(`${file} of examples/${app.name} no longer has ${from}.`);
  writeFileSync(path.join(app.source, file), text.replace(from, to));
  return { ...app, answer };
}
