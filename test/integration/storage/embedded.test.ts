import { describe, expect, it } from '@jest/globals';
import { statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { HISTORY_BYTES, HISTORY_COMMITS } from '../../../src/modules/storage/key-value/lmdb/history.js';
import { Daemon } from '../../support/processes.mjs';
import { eventually } from '../../support/wait.mjs';
import {
  afterTest,
  type Flags,
  follow,
  startFiles,
  startKeyValue,
  startupError,
  tempFolder,
  toArgs,
  write,
} from './drivers.js';

async function startWriter(flags: Flags) {
  const script = fileURLToPath(new URL('writer.mjs', import.meta.url));
  const writer: any = new Daemon(process.execPath, [script, ...toArgs(flags)], { stdio: 'pipe' }).spawn();
  afterTest(() => writer.stop('SIGKILL'));
  await eventually(() => expect(writer.output).toMatch(/^20$/m));
  return writer;
}

describe('the embedded store', () => {
  it('is refused while another process has it, and keeps every answered write when that one is killed', async () => {
    const flags = { 'data-dir': tempFolder() };
    const writer = await startWriter(flags);
    await expect(startKeyValue(flags)).rejects.toMatchObject(
      startupError(new RegExp(`^the data folder .* is in use by process ${writer.pid}; .*--data-dir$`)),
    );
    await writer.stop('SIGKILL');
    const answered = Number(writer.output.trim().split('\n').at(-1));

    const [records, files] = [await startKeyValue(flags), await startFiles(flags)];
    const count = Number((await records.get('count'))[0]?.value);
    const { entries, revision } = await records.list('record/');
    expect(count).toBeGreaterThanOrEqual(answered);
    expect(entries).toHaveLength(count);
    for (const { value } of entries) expect(await text(await files.read(`blob-${value}`))).toBe(String(value));
    await follow(records, '', revision - 2).expectRevisions([revision - 1, revision]);
  });

  it('names a data folder that it cannot use', async () => {
    const file = path.join(tempFolder(), 'a-file');
    writeFileSync(file, '');
    for (const start of [startKeyValue, startFiles]) {
      await expect(start({ 'data-dir': file })).rejects.toMatchObject(startupError(/data folder .*a-file: .*E[A-Z]+/));
    }
  });

  it('keeps a bounded number of commits for watches', async () => {
    const driver = await startKeyValue({ 'data-dir': tempFolder() });
    const revisions = await Promise.all(Array.from({ length: HISTORY_COMMITS + 2 }, () => write(driver, 'k')));
    expect(await follow(driver, '', revisions[0]).ended).toMatchObject({ code: 'revision_gone' });
    await follow(driver, '', revisions[1]).expectRevisions(revisions.slice(2));
  });

  it('does not grow while one key is rewritten, and tells a reader that it has left behind', async () => {
    const folder = tempFolder();
    const driver = await startKeyValue({ 'data-dir': folder });
    const changes = driver.watch('', (await write(driver, 'k')) - 1, new AbortController().signal);
    const stalled = changes[Symbol.asyncIterator]();
    await stalled.next();
    for (let count = 0; count < 60; count++) await write(driver, 'k', Buffer.alloc(1e6));
    expect(statSync(path.join(folder, 'store', 'data.mdb')).size).toBeLessThan(2 * HISTORY_BYTES);
    await expect(stalled.next()).rejects.toMatchObject({ code: 'revision_gone' });
  });
});
