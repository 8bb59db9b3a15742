import { existsSync } from 'node:fs';
import path from 'node:path';
import { parseNodeCommand } from '../../../api/runtimes/node-command.js';
import { readStartScript } from '../../../api/runtimes/node-start-script.js';
import type { Project } from './project.js';

/** Tells of each program that the start script runs ahead of the server, such as a migration, whether it is installed. */
export function installedStartPrograms(project: Project): Map<string, boolean> {
  const { root, app, entrypoint, hasCommand } = project;
  const steps = entrypoint || hasCommand ? [] : (readStartScript(app.manifest)?.steps.slice(0, -1) ?? []);
  const isInstalled = (program: string): boolean =>
    [app.folder, '.'].some((folder) => existsSync(path.join(root, folder, 'node_modules/.bin', program)));
  const programs = steps.flatMap((step) => (parseNodeCommand(step) ? [] : step.words.slice(0, 1)));
  return new Map(programs.map((program) => [program, isInstalled(program)]));
}

/** A stored function still loads without such a program, so only the build can keep a new one from going live without it. */
export function checkStartPrograms(project: Project, beforePruning: Map<string, boolean>): void {
  for (const [program, isInstalled] of installedStartPrograms(project)) {
    const isForDevelopment =
      beforePruning.get(program) === true || program in (project.app.manifest.devDependencies ?? {});
    if (isInstalled || !isForDevelopment) continue;
    throw new Error(
      `The "start" script runs ${program}, which only devDependencies bring, and those are not deployed. ` +
        'Move its package to dependencies, or set the entrypoint to load a file without the script.',
    );
  }
}
