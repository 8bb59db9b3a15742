// Fission's patterns are those of gorilla/mux. There a parameter may be part of a segment or span several, and all else
// is plain text.
import { messageOf } from '../../api/errors.js';
import { parsePattern } from '../../api/routing/pattern.js';
import { LeftOut } from './conversion.js';

const PARAMETER = /(\{(?:[^{}]|\{[^{}]*\})*\})/;
const SEGMENT = /\/(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^/])*/g;

type Note = (text: string) => void;

const quoted = (text: string): string =>
  text.replace(/[^\w-]/g, (character) => (character < '\x80' ? `\\${character}` : character));

/** Tells whether an expression has a part that matches a slash. */
function takesSlash(expression: string): boolean {
  return (expression.match(/\\.|\[(?:\\.|[^\]])*\]|./g) ?? []).some((token) =>
    token.startsWith('[') ? token.includes('/') !== token.startsWith('[^') : /^(\.|\\?\/|\\[SWD])$/.test(token),
  );
}

function convertSegment(segment: string, isLast: boolean, note: Note): string {
  const [before = '', parameter, after = '', second] = segment.split(PARAMETER);
  if (parameter === undefined)
    return segment.replace(/^:|[*%?#]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
  if (second !== undefined) throw new LeftOut(`${segment} has several parameters, and a segment takes only one.`);
  const [, name = '', expression] = /^\{([^:]*)(?::(.*))?\}$/s.exec(parameter) ?? [];
  const isWhole = before + after === '';
  if (isWhole && isLast && (expression === '.*' || expression === '.+')) {
    if (expression === '.+') note(`${parameter} also matches an empty rest of the path.`);
    return `{${name}:.*}`;
  }
  if (takesSlash(expression ?? '')) note(`${parameter} matches within one segment, and no longer across slashes.`);
  if (isWhole) return expression === '.*' ? `{${name}}` : parameter;
  note(`the parameter ${name} now holds all of ${segment}, since a parameter must fill its segment.`);
  return `{${name}:${quoted(before)}(?:${expression ?? '.+'})${quoted(after)}}`;
}

/** Returns the `urlpattern` for a trigger's `relativeurl` or `prefix`. */
export function convertPattern(given: string, isPrefix: boolean, note: Note): string {
  const segments = (given.replace(/^\/?/, '/').match(SEGMENT) ?? []).map((segment) => segment.slice(1));
  if (isPrefix && segments.at(-1) === '') segments.pop();
  const converted = segments.map((segment, at) =>
    convertSegment(segment, !isPrefix && at === segments.length - 1, note),
  );
  const pattern = `/${[...converted, ...(isPrefix ? ['*'] : [])].join('/')}`;
  try {
    parsePattern(pattern);
  } catch (error) {
    throw new LeftOut(`its URL ${given} ${messageOf(error)}.`);
  }
  return pattern;
}
