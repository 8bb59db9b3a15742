// Writes openapi/openapi.json from what the built controller serves.
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { format, resolveConfig } from 'prettier';
import { Bundle } from '../test/support/bundle.mjs';
import { makeTempFolder, removeFolder } from '../test/support/processes.mjs';
import { root } from './lib/checkout.mjs';

const file = path.join(root, 'openapi', 'openapi.json');
const folder = makeTempFolder();
const controller = new Bundle(['controller'], { 'controller-port': 0, 'data-dir': folder });
try {
  await controller.start();
  const response = await fetch(`${controller.urls.controller}/openapi.json`);
  if (!response.ok) throw new Error(`The controller could not build the document:\n${controller.output}`);
  const text = await format(await response.text(), { ...(await resolveConfig(file)), filepath: file });
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(file, text);
  console.log(`Wrote ${path.relative(root, file)}`);
} finally {
  await controller.stop();
  removeFolder(folder);
}
