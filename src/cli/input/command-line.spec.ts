import { expect, test } from '@jest/globals';
import { serverCommand } from './command-line.js';

test.each([
  ['gunicorn app:app --bind 127.0.0.1:$PORT', ['gunicorn', 'app:app', '--bind', '127.0.0.1:$PORT']],
  [`node "my server.js" --title 'a & b'`, ['node', 'my server.js', '--title', 'a & b']],
  ['sh -c "migrate && serve :${PORT}"', ['sh', '-c', 'migrate && serve :${PORT}']],
])('%s is split into words', (line, words) => expect(serverCommand(line)).toEqual(words));

test.each([
  'migrate && serve',
  'MODE=live serve',
  'exec serve',
  'serve --db "$DATABASE_URL"',
  'java -jar *.jar',
  "serve it's",
])('%s is left to a shell', (line) => expect(serverCommand(line)).toEqual(['sh', '-c', line]));
