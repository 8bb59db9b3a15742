import {
  objectOf,
  PNPM_WORKSPACE,
  readProjectFile,
  readYaml,
  stringsIn,
} from '../../../../api/runtimes/node-workspaces.js';
import type { Project } from '../project.js';
import type { ManagerName } from './manager.js';
import { npmSettings } from './npmrc.js';

/** A project may say which of its dependencies run their install scripts. If it does not, all do, with any manager. */
export interface ScriptPolicy {
  isDeclared: boolean;
  allows: (name: string) => boolean;
}

export const ignoresScripts = ({ root }: Project): boolean =>
  npmSettings(root)['ignore-scripts'] === 'true' ||
  /^(--\S*)?ignore-scripts true/m.test(readProjectFile(root, '.yarnrc') ?? '');

const namesWith = (verdict: boolean, map: unknown): string[] =>
  Object.entries(objectOf(map)).flatMap(([name, value]) => ((objectOf(value).built ?? value) === verdict ? name : []));

function listed(only: string[] | undefined, never: string[], isDeclared: boolean): ScriptPolicy {
  const has = (list: string[], name: string): boolean => list.some((one) => one.replace(/(?<=.)@.*/, '') === name);
  return { isDeclared, allows: (name) => !has(never, name) && (only === undefined || has(only, name)) };
}

function pnpmPolicy({ root, top }: Project): ScriptPolicy {
  const settings = { ...objectOf(top.manifest.pnpm), ...readYaml(root, PNPM_WORKSPACE) };
  const { onlyBuiltDependencies, onlyBuiltDependenciesFile, ignoredBuiltDependencies, allowBuilds } = settings;
  const { neverBuiltDependencies, dangerouslyAllowAllBuilds } = settings;
  const isLimited =
    (onlyBuiltDependencies ?? onlyBuiltDependenciesFile ?? ignoredBuiltDependencies ?? allowBuilds) !== undefined;
  const only = [...stringsIn(onlyBuiltDependencies), ...namesWith(true, allowBuilds)];
  const isDeclared = isLimited || (neverBuiltDependencies ?? dangerouslyAllowAllBuilds) !== undefined;
  return listed(
    isLimited && !dangerouslyAllowAllBuilds ? only : undefined,
    stringsIn(neverBuiltDependencies),
    isDeclared,
  );
}

export function scriptPolicy(project: Project, manager: ManagerName): ScriptPolicy {
  if (ignoresScripts(project)) return listed([], [], true);
  if (manager === 'pnpm') return pnpmPolicy(project);
  const { allowScripts, dependenciesMeta } = project.top.manifest;
  if (manager === 'npm') return listed(undefined, namesWith(false, allowScripts), allowScripts !== undefined);
  const { enableScripts } = readYaml(project.root, '.yarnrc.yml');
  const only = enableScripts === false ? namesWith(true, dependenciesMeta) : undefined;
  return listed(only, namesWith(false, dependenciesMeta), enableScripts !== undefined);
}
