// Usage: node writer.mjs FLAGS... Stores a blob and then its record, over and over, and prints each answered number.
import { readSettings } from '../../../dist/modules/platform/config/read-settings.js';
import { openFileStore } from '../../../dist/modules/storage/files/open.js';
import { openKeyValueDriver } from '../../../dist/modules/storage/key-value/open.js';

const MAX_WRITES = 5000;

const config = readSettings(process.argv.slice(2), {});
const records = await openKeyValueDriver(config, console);
const files = await openFileStore(config, console);
await records.start();
await files.start();

for (let count = 1; count <= MAX_WRITES; count++) {
  const value = Buffer.from(String(count));
  await files.write(`blob-${count}`, [value]);
  await records.commit(
    [],
    [
      { put: `record/${count}`, value },
      { put: 'count', value },
    ],
  );
  console.log(count);
}
process.stdin.resume();
