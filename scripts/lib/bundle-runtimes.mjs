import { build } from 'esbuild';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';

/**
 * Replaces the compiled modules of the Node and shell runtimes by a few files. Resolving dozens of modules would cost
 * every instance 4 MiB and two fifths of its start time. What is imported on demand stays in files of its own.
 */
export async function bundleRuntimes(dist) {
  const folders = ['node', 'shell'].map((name) => path.join(dist, 'runtime', name));
  const results = await Promise.all(
    folders.map((outdir) =>
      build({
        entryPoints: [path.join(outdir, 'main.js')],
        outdir,
        bundle: true,
        splitting: true,
        format: 'esm',
        platform: 'node',
        write: false,
      }),
    ),
  );
  for (const folder of folders) {
    await rm(folder, { recursive: true });
    await mkdir(folder);
  }
  await Promise.all(
    results.flatMap(({ outputFiles }) => outputFiles.map((file) => writeFile(file.path, file.contents))),
  );
}
