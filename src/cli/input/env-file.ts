import { badInput } from '../failure.js';
import { readText } from './text-file.js';

const ASSIGNMENT = /^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=([ \t]*)/;
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'([^']*)')[ \t]*(?:#[^\n]*)?(?=\n|$)/s;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\', $: '$' };

/**
 * Reads KEY=VALUE lines. Node's parser and dotenv skip a line that they do not understand, which would deploy a function
 * without one of its variables; this one stops there. Its errors never quote the line, which may hold a secret.
 */
export function parseEnvFile(text: string, file: string): Record<string, string> {
  const variables = new Map<string, string>();
  for (let rest = text.trimStart(); rest !== ''; rest = rest.trimStart()) {
    const [line = ''] = rest.split('\n', 1);
    const start = text.length - rest.length;
    const refuse = (problem: string): Error =>
      badInput(`${file}:${text.slice(0, start).split('\n').length}: ${problem}`);
    if (line.startsWith('#')) {
      rest = rest.slice(line.length);
      continue;
    }
    const [head, key, gap = ''] = ASSIGNMENT.exec(line) ?? [];
    if (head === undefined || key === undefined) throw refuse('expected KEY=VALUE, or a comment that starts with #.');
    const value = line.slice(head.length);
    if (/^["']/.test(value)) {
      const [whole, double, single = ''] = QUOTED.exec(rest.slice(head.length)) ?? [];
      if (whole === undefined) throw refuse(`the quotes around the value of ${key} do not close at the end of a line.`);
      variables.set(key, double?.replace(/\\(.)/g, (pair, letter: string) => ESCAPES[letter] ?? pair) ?? single);
      rest = rest.slice(head.length + whole.length);
    } else {
      if (/^[“‘„].*[”’“]\s*$/.test(value)) throw refuse(`the value of ${key} is in typographic quotes; use " or '.`);
      variables.set(key, (gap + value).replace(/\s#.*/, '').trim());
      rest = rest.slice(line.length);
    }
  }
  return Object.fromEntries(variables);
}

export function readEnvFile(file: string): Record<string, string> {
  return parseEnvFile(readText(file), file);
}
