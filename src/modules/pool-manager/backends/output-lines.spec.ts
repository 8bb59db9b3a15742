import { afterEach, beforeEach, expect, it, jest } from '@jest/globals';
import fc from 'fast-check';
import { FRAME_MARK } from '../../../api/protocol/runtime.js';
import type { Output } from './backend.js';
import { OUTPUT_LIMITS, OutputLines } from './output-lines.js';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

const frame = (fields: unknown) => `${FRAME_MARK}${JSON.stringify(fields)}\n`;

function reader() {
  const seen: (Output | number)[] = [];
  const lines = new OutputLines(
    (line) => seen.push(line),
    (port) => seen.push(port),
  );
  return { seen: seen as Output[], lines };
}

it('reads frames and plain lines alike, however the bytes are cut', () => {
  const log = { stream: 'stderr', message: 'née', requestId: 'r1' };
  const bytes = Buffer.from(
    `${frame({ type: 'listening', port: 80 })}日本\r\n\nopen${frame({ type: 'log', ...log })}last`,
  );
  const plain = (message: string) => ({ stream: 'stdout', message });
  const property = fc.property(fc.integer({ min: 1, max: 40 }), (size) => {
    const { seen, lines } = reader();
    for (let start = 0; start < bytes.length; start += size) lines.write(bytes.subarray(start, start + size));
    lines.end();
    expect(seen).toEqual([80, plain('日本'), plain(''), plain('open'), log, plain('last')]);
  });
  fc.assert(property, { seed: 1 });
});

it.each([null, { type: 'log', stream: 'other', message: 'x' }, { type: 'log', stream: 'stdout', message: 1 }])(
  'takes the false frame %j for plain output',
  (fields) => {
    const { seen, lines } = reader();
    lines.write(frame(fields), 'stderr');
    expect(seen).toEqual([{ stream: 'stderr', message: frame(fields).trimEnd() }]);
  },
);

it('cuts a line without end', () => {
  const { seen, lines } = reader();
  for (let chunk = 0; chunk < 100; chunk++) lines.write('x'.repeat(65_536));
  lines.write('\nnext\n');
  expect(seen.map(({ message }) => message)).toEqual([' [cut]'.padStart(OUTPUT_LIMITS.messageChars, 'x'), 'next']);
});

it('keeps the start and the end of a flood, counts the rest, and recovers', () => {
  const { linesPerSecond, floodTailLines } = OUTPUT_LIMITS;
  const { seen, lines } = reader();
  for (let line = 1; line <= 20_000; line++) lines.write(`${line}\n`);
  expect([seen.length, lines.flooding]).toEqual([linesPerSecond, true]);
  jest.advanceTimersByTime(1000);
  expect(seen[linesPerSecond].message).toContain(`${20_000 - linesPerSecond - floodTailLines} lines were dropped`);
  lines.write('calm\n');
  expect(seen.slice(-2).map(({ message }) => message)).toEqual(['20000', 'calm']);
});
