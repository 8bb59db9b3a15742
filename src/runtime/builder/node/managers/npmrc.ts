import { parse } from 'ini';
import { homedir } from 'node:os';
import path from 'node:path';
import { readProjectFile } from '../../../../api/runtimes/node-workspaces.js';

/** Returns one of npm's settings from the build's variables, whose names may be in either case. */
export const npmVariable = (setting: string): string | undefined =>
  Object.entries(process.env).find(([name]) => name.toLowerCase() === `npm_config_${setting}`)?.[1];

/** Returns the lines of the machine's .npmrc followed by the project's, which override them. */
export function npmrcText(root: string): string {
  const user = path.resolve(npmVariable('userconfig') ?? path.join(homedir(), '.npmrc'));
  return [readProjectFile(path.dirname(user), path.basename(user)), readProjectFile(root, '.npmrc')].join('\n');
}

/** Returns npm's settings, in which `${NAME}` still stands for a variable. */
export function npmSettings(root: string): Record<string, string | undefined> {
  const written = Object.entries(parse(npmrcText(root))).map(([name, value]) => [name, String(value)] as const);
  const variables = ['registry', 'cafile', 'ignore_scripts'].flatMap((setting) => {
    const value = npmVariable(setting);
    return value ? [[setting.replace('_', '-'), value] as const] : [];
  });
  return Object.fromEntries([...written, ...variables]);
}

export const withVariables = (text: string): string =>
  text.replace(/\$\{(\w+)\}/g, (whole, name: string) => process.env[name] ?? whole);
