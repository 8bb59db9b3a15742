import type { JsonObject } from '../../api/json.js';
import { POOL_DEFAULTS } from '../../api/resources/defaults.js';
import { RUNTIME_NAMES, type RuntimeName, stockBuilder, stockRuntime } from '../../api/runtimes/index.js';
import { ownCommand } from './build-script.js';
import { type Conversion, LeftOut } from './conversion.js';
import type { Fields } from './fields.js';
import { labelsOf, variablesOf } from './metadata.js';
import { compact } from './settings.js';
import type { Spec } from './specs.js';

const GO_IMAGE = /^(?:(?:ghcr\.io|(?:index\.)?docker\.io)\/)?fission\/go-(?:env|builder)(?:-[\w.]+)?(?:[:@].*)?$/;
const MAX_POOL = 1000;
/** Fission's releases have had these defaults, so neither was chosen. */
const USUAL_GRACE_PERIODS = [0, 90, 360];

export interface Language {
  /** This built-in runtime stands for the environment's image. */
  runtime: RuntimeName | undefined;
  /** Builds run in this image, which none of ours stands for. */
  builderImage: string | undefined;
  /** The environment builds with this in place of its builder's usual `build`. */
  buildCommand: string;
}

export function languageOf(environment: Spec): Language {
  const fields = environment.fields.at('spec');
  const image = fields.at('runtime').text('image');
  const runtime = GO_IMAGE.test(image) ? 'go' : stockRuntime(image);
  const builder = fields.at('builder').text('image');
  const isOurs = runtime === 'go' || (runtime !== undefined && stockBuilder(builder) === runtime);
  const buildCommand = ownCommand(fields.at('builder').text('command'));
  return { runtime, builderImage: isOurs || !builder ? undefined : builder, buildCommand };
}

function imageSettings(conversion: Conversion, spec: Spec): JsonObject {
  const fields = spec.fields.at('spec');
  const [image, builder] = [fields.at('runtime').text('image'), fields.at('builder').text('image')];
  const { runtime } = languageOf(spec);
  if (!image) throw new LeftOut('it has no spec.runtime.image.');
  if (runtime === 'go' && builder && !GO_IMAGE.test(builder))
    conversion.note(spec, `the builder ${builder} is dropped, since it makes plugins, and Go code becomes a program.`);
  if (runtime) {
    const version = /-env-([\w.]+)/.exec(image)?.[1];
    if (version) conversion.note(spec, `runs the platform's own ${runtime}, and not the "${version}" of its image.`);
    return { runtime };
  }
  const isUsed = conversion
    .all('Function')
    .some(
      (user) => conversion.find(conversion.target(spec.kind, user.fields.at('spec').at('environment'), user)) === spec,
    );
  if (!isUsed) throw new LeftOut(`no function uses it, and its image ${image} would run only on Kubernetes.`);
  const similar = /(?<![a-z])(node|python)[^/]*$/.exec(image)?.[1];
  const elsewhere = similar ? `On one machine the built-in ${similar} takes its place.` : 'One machine refuses it.';
  conversion.note(
    spec,
    `${image} runs only on Kubernetes, and its functions get no variables or secrets. ${elsewhere}`,
  );
  return { runtime: similar, runContainerImageUrl: image };
}

const resourcesOf = (resources: Fields): JsonObject => ({
  requests: resources.pairs('requests'),
  limits: resources.pairs('limits'),
});

/** Returns the containers that describe the one with the runtime. Any other is a sidecar, which gets a note. */
function ownContainers(conversion: Conversion, spec: Spec, part: Fields, name: string): Fields[] {
  const listed = part.at('podspec').list('containers');
  const own = listed.filter((container) => container.text('name') === name);
  for (const other of listed.filter((container) => !own.includes(container))) {
    conversion.note(spec, `the container ${other.text('name')} is dropped, since a pod takes no other containers.`);
    other.skip();
  }
  const containers = [part.at('container'), ...own];
  // Fission overwrites these.
  for (const container of containers) container.skip('name', 'image', 'imagePullPolicy');
  return containers;
}

function podSettings(conversion: Conversion, spec: Spec): JsonObject {
  const fields = spec.fields.at('spec');
  const pod = fields.at('runtime').at('podspec');
  const containers = ownContainers(conversion, spec, fields.at('runtime'), spec.name);
  const sized = containers.findLast((container) => container.has('resources')) ?? fields;
  const pullSecrets = [
    fields.text('imagepullsecret'),
    ...pod.list('imagePullSecrets').map((item) => item.text('name')),
  ];
  const account = pod.text('serviceAccountName');
  if (account) {
    const advice = 'Set serviceAccountName once --allowed-service-accounts lists it.';
    conversion.note(spec, `the service account ${account} is dropped, since the operator must allow it. ${advice}`);
  }
  return {
    env: variablesOf(
      conversion,
      spec,
      containers.flatMap((container) => container.list('env')),
    ),
    resources: resourcesOf(sized.at('resources')),
    nodeSelector: pod.pairs('nodeSelector'),
    tolerations: pod.list('tolerations').map((item) => ({
      ...Object.fromEntries(['key', 'operator', 'value', 'effect'].map((name) => [name, item.text(name) || undefined])),
      tolerationSeconds: item.number('tolerationSeconds'),
    })),
    imagePullSecrets: pullSecrets.filter(Boolean).map((name) => ({ name })),
  };
}

function poolOf(conversion: Conversion, spec: Spec): JsonObject {
  const size = spec.fields.at('spec').number('poolsize') ?? POOL_DEFAULTS.min;
  const min = Math.min(Math.max(size, 0), MAX_POOL);
  if (min !== size) conversion.note(spec, `its pool has ${min} instances, since ${size} is out of range.`);
  return { min: min === POOL_DEFAULTS.min ? undefined : min, max: min > POOL_DEFAULTS.max ? min : undefined };
}

export function convertEnvironment(conversion: Conversion, spec: Spec): void {
  const fields = spec.fields.at('spec');
  // There is one protocol, and the platform sets up no mesh that would block a pod's traffic.
  fields.skip('version', 'allowAccessToExternalNetwork');
  if (!USUAL_GRACE_PERIODS.includes(fields.number('terminationGracePeriod') ?? 0))
    conversion.note(spec, 'spec.terminationGracePeriod is dropped, since an instance is drained until its calls end.');
  if (fields.text('allowedFunctionsPerContainer') === 'infinite')
    conversion.note(spec, 'spec.allowedFunctionsPerContainer is dropped, since an instance serves one function.');

  const builders = ownContainers(conversion, spec, fields.at('builder'), 'builder');
  const settings = compact({
    ...imageSettings(conversion, spec),
    pool: poolOf(conversion, spec),
    ...podSettings(conversion, spec),
    builder: {
      image: languageOf(spec).builderImage,
      parameters: variablesOf(
        conversion,
        spec,
        builders.flatMap((container) => container.list('env')),
      ),
    },
    labels: labelsOf(conversion, spec),
  });
  if (!(RUNTIME_NAMES as string[]).includes(spec.name)) {
    conversion.add('environments', spec, settings);
  } else if (settings.runtime === spec.name && Object.keys(settings).length === 1) {
    // Declaring a built-in environment would undo whatever the operator has set on it.
    conversion.alias(spec, spec.name);
  } else {
    const name = conversion.add('environments', spec, settings, `${conversion.project.slice(0, 55)}-${spec.name}`);
    conversion.note(spec, `is called ${name}, so that the built-in ${spec.name} stays as it is for other projects.`);
  }
}
