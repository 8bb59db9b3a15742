import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { type JsonObject, mergePatch } from '../../api/json.js';
import { RUNTIME_NAMES } from '../../api/runtimes/index.js';
import { runtimeOfFiles } from '../code/infer.js';
import { withSlashes } from '../code/git.js';
import { tempPath } from '../temp-folder.js';
import { asBuildCommand, asBuilderCommand } from './build-script.js';
import { type Conversion, LeftOut, titleOf } from './conversion.js';
import { type Language, languageOf } from './environments.js';
import { labelsOf, variablesOf } from './metadata.js';
import { codeOf, type PackageCode } from './packages.js';
import { limitsOf } from './scaling.js';
import { secretsOf } from './secrets.js';
import { compact } from './settings.js';
import type { Spec } from './specs.js';

/** Fission's Go environment calls this function if the spec names none. */
const GO_HANDLER = 'Handler';

type Environment = Language & { name: string };

/** Specs often leave their environment to be made by hand, so the code or the name has to tell the language. */
function standIn(conversion: Conversion, spec: Spec, missing: string, code: PackageCode): Environment {
  const runtime = runtimeOfFiles(code.files) ?? RUNTIME_NAMES.find((name) => missing.startsWith(name));
  if (!runtime) throw new LeftOut(`its environment ${missing} is not among the specs, and its language is not clear.`);
  conversion.note(spec, `runs in the built-in ${runtime}, since its environment ${missing} is not among the specs.`);
  return { name: runtime, runtime, builderImage: undefined, buildCommand: '' };
}

/** Only the built-in builders run a function's own command. With another image it needs an environment. */
function buildSettings(conversion: Conversion, spec: Spec, environment: Environment, code: PackageCode): JsonObject {
  const { name, runtime, builderImage } = environment;
  const command = code.buildCommand || environment.buildCommand;
  if (!code.build) {
    const isOneFile = code.files.length === 1 && runtime !== undefined;
    return { build: isOneFile ? undefined : false };
  }
  if (!command) return {};
  if (runtime === 'go') {
    conversion.note(
      spec,
      `the build command ${command} is dropped, since it makes a plugin, and Go code becomes a program.`,
    );
    return {};
  }
  if (runtime && !builderImage) {
    const advice = 'Remove its buildCommand if the script only installs packages, since the build does that itself.';
    conversion.note(spec, `runs ${command} in the platform's builder, without the tools of Fission's image. ${advice}`);
    return { buildCommand: asBuildCommand(command) };
  }
  const { environments } = conversion.sections;
  const own = conversion.freeName('environments', `${name}-${spec.name}`);
  environments.set(
    own,
    mergePatch(environments.get(name) ?? { runtime }, { builder: { command: asBuilderCommand(command) } }),
  );
  conversion.note(spec, `has the environment ${own} to itself, since a command such as ${command} belongs to one.`);
  return { environment: own };
}

/** Returns the path that the file gives as `source`. Code that was made in `scratch` is saved beside the file first. */
function sourceOf(conversion: Conversion, spec: Spec, name: string, code: PackageCode, scratch: string): string {
  const { file, saved } = conversion.places;
  let { source } = code;
  if (code.madeFrom) {
    const folder = path.join(saved, name);
    conversion.writes.push(() => {
      rmSync(folder, { recursive: true, force: true });
      cpSync(scratch, folder, { recursive: true, verbatimSymlinks: true });
    });
    source = path.join(folder, path.relative(scratch, source));
    conversion.note(spec, `its code is now ${source}, which is ${code.madeFrom}. Make later changes there.`);
  }
  return withSlashes(path.relative(path.dirname(file), source)) || '.';
}

export async function convertFunction(conversion: Conversion, spec: Spec): Promise<void> {
  const fields = spec.fields.at('spec');
  if (fields.at('InvokeStrategy').at('ExecutionStrategy').text('ExecutorType') === 'container')
    throw new LeftOut('it runs a container image. Deploy its code, with a "command" that starts the server on $PORT.');
  const named = conversion.target('Environment', fields.at('environment'), spec);
  const [declared, name] = [conversion.find(named), conversion.nameOf(named)];
  if (declared && !name) throw new LeftOut(`${titleOf(declared)} is left out.`);
  const known = declared && name ? { name, ...languageOf(declared) } : undefined;

  const scratch = mkdtempSync(tempPath('code-'));
  const guess = RUNTIME_NAMES.find((runtime) => named.name.startsWith(runtime));
  const code = await codeOf(conversion, spec, scratch, known ? known.runtime : guess);
  const environment = known ?? standIn(conversion, spec, named.name, code);
  const isGo = environment.runtime === 'go';
  if (isGo && !code.files.some((file) => file.endsWith('.go')))
    throw new LeftOut('its package holds a compiled plugin, and Go functions are built from their source.');

  const settings = compact({
    environment: environment.name,
    entrypoint: code.entrypoint || (isGo ? GO_HANDLER : undefined),
    ...buildSettings(conversion, spec, environment, { ...code, build: code.build || isGo }),
    env: variablesOf(conversion, spec, fields.list('env')),
    secrets: secretsOf(conversion, spec),
    ...limitsOf(conversion, spec),
    labels: labelsOf(conversion, spec),
  });
  const entry = { source: '', ...settings };
  entry.source = sourceOf(conversion, spec, conversion.add('functions', spec, entry), code, scratch);
}
