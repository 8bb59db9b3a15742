import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parse } from 'yaml';
import { formatTable, toYaml } from './print.js';
import { escapeControls, plain } from './terminal.js';

const piece = fc.constantFrom(
  '\u001b',
  '[2J',
  ']52;c;',
  '\u0007',
  '\u009b',
  '\u007f',
  '\r',
  '\n',
  '\b',
  '\u202e',
  'é',
  ' ',
  '\\',
  '"',
);
const hostile = fc.string({ unit: piece });
const CONTROL = /[^\P{Cc}\n\t]|\u202e/u;
const check = (holds) =>
  fc.assert(
    fc.asyncProperty(hostile, async (text) => void (await holds(text))),
    { seed: 1, numRuns: 300 },
  );

test('shown text holds no control character, and a cell stays on its row', () =>
  check((text) => {
    expect(plain(text)).not.toMatch(CONTROL);
    expect(formatTable([['A'], [text]]).split('\n')).toHaveLength(2);
  }));

test('JSON and YAML are harmless to show, and still hold the exact text', () =>
  check(async (text) => {
    const [json, yaml] = [escapeControls(JSON.stringify({ text })), await toYaml({ text })];
    expect([JSON.parse(json), parse(yaml)]).toEqual([{ text }, { text }]);
    expect([plain(json), plain(yaml)]).toEqual([json, yaml]);
  }));
