import { expect, test } from '@jest/globals';
import { chooseTarget } from './target.js';

const PROGRAM = 'package main\nfunc main() { serve() }';
const handler = (name = 'Handler', pack = 'main') =>
  `package ${pack}\nfunc ${name}(w http.ResponseWriter, r *http.Request) {}`;

function choose(folders: Record<string, string>, entrypoint?: string) {
  const packages = Object.entries(folders).map(([folder, text]) => ({
    ...{ folder, name: /package (\w+)/.exec(text)![1], importPath: folder },
    sources: new Map([['a.go', text]]),
  }));
  const target = chooseTarget(packages, entrypoint);
  return [target.from.folder, target.handler].filter(Boolean).join(' ');
}

test.each([
  [{ '.': PROGRAM, 'cmd/api': PROGRAM }, undefined, '.'],
  [{ '.': handler('Handler', 'shop'), 'cmd/shop': PROGRAM }, undefined, 'cmd/shop'],
  [{ 'cmd/api': PROGRAM, 'cmd/worker': PROGRAM }, undefined, 'cmd/api'],
  [{ 'cmd/shop': PROGRAM, 'tools/gen': PROGRAM, 'cmd/migrate': PROGRAM }, undefined, 'cmd/shop'],
  [{ '.': handler(), 'cmd/try': PROGRAM }, undefined, '. Handler'],
  [{ '.': `${handler()}\r\nfunc main() { // unused\r\n /* too */ }` }, undefined, '. Handler'],
  [{ '.': handler('Hello', 'function'), 'tools/gen': PROGRAM }, undefined, '. Hello'],
  [{ '.': `${PROGRAM}\n${handler('Other')}` }, 'Other', '. Other'],
  [{ '.': PROGRAM, 'cmd/migrate': PROGRAM }, './cmd/migrate/main.go', 'cmd/migrate'],
])('of %j, the entrypoint %s chooses "%s"', (folders, entrypoint, chosen) =>
  expect(choose(folders, entrypoint)).toBe(chosen),
);

test('a lone tool is not run unasked', () => {
  expect(() => choose({ 'cmd/migrate': PROGRAM })).toThrow('Set the entrypoint to one of: cmd/migrate.');
});
