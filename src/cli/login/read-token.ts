import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { isTokenText } from '../../api/login/credential.js';
import { badInput, EXIT } from '../failure.js';
import { textOf } from '../input/text-file.js';

const MAX_BYTES = 64 * 1024;
/** A pipe that stays silent this long is taken for one that nobody writes to. */
const PIPE_WAIT_MS = 1000;

/** The terminal's echo goes nowhere, so the token is not shown. */
async function prompt(): Promise<string> {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const reader = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  reader.on('SIGINT', () => process.exit(EXIT.interrupted));
  process.stderr.write('Token: ');
  try {
    for await (const line of reader) return line;
    return '';
  } finally {
    reader.close();
    process.stderr.write('\n');
  }
}

async function readPipe(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk as Buffer]);
    if (bytes.length > MAX_BYTES) throw badInput('Standard input is too long to be a token.');
  }
  return textOf(bytes, 'Standard input');
}

/** Tells whether something is being piped in. */
export async function hasPipedInput(): Promise<boolean> {
  const { stdin } = process;
  if (stdin.isTTY) return false;
  await once(stdin, 'readable', { signal: AbortSignal.timeout(PIPE_WAIT_MS) }).catch(() => undefined);
  if (stdin.readableLength > 0) return true;
  stdin.destroy();
  return false;
}

export async function readToken(): Promise<string> {
  const token = (await (process.stdin.isTTY ? prompt() : readPipe())).trim();
  if (token === '') throw badInput('No token was given.', 'Type it at the prompt, or pipe it in: fission login < FILE');
  if (!isTokenText(token)) throw badInput('That is not a token, which is one word of printable ASCII characters.');
  return token;
}
