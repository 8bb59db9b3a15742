// Function pods and build pods have these parts in common.
import type {
  V1Container,
  V1PodSecurityContext,
  V1PodSpec,
  V1PodTemplateSpec,
  V1ResourceRequirements,
} from '@kubernetes/client-node';
import { FETCHER_ENV } from '../../../../../api/protocol/fetcher.js';
import type { View } from '../../../../../api/resources/kinds.js';
import type { RuntimeName } from '../../../../../api/runtimes/index.js';
import type { Config } from '../../../../platform/config/config.js';
import { LABEL, LABEL_PREFIX } from './labels.js';

export const SHARED_FOLDER = '/userfunc';
/** Each of our images keeps its programs here. */
export const DIST = '/app/dist';
const CA_FOLDER = '/etc/fission/ca';
/** A mesh's proxy would block calls to the pod's address, slow its start, and keep a build from ending. */
const NO_MESH = { labels: { 'sidecar.istio.io/inject': 'false' }, annotations: { 'linkerd.io/inject': 'disabled' } };

/** `--pod-defaults` has this shape, which the chart's schema checks. */
export interface PodDefaults extends Pick<
  V1PodSpec,
  'nodeSelector' | 'tolerations' | 'affinity' | 'imagePullSecrets' | 'priorityClassName' | 'runtimeClassName'
> {
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  securityContext?: V1PodSecurityContext;
  resources?: V1ResourceRequirements;
  fetcherResources?: V1ResourceRequirements;
  builderResources?: V1ResourceRequirements;
  /** The runtime and the builder get these variables, such as a proxy's. */
  env?: Record<string, string>;
  caBundle?: { configMap: string; key: string };
}

export type Installation = Pick<
  Config,
  'release' | 'controllerUrl' | `${RuntimeName}${'' | 'Builder'}Image` | 'imagePullPolicy' | 'podIp' | 'poolmgrPort'
> & {
  bundleImage: string;
  podDefaults: PodDefaults;
};

interface ContainerSettings {
  name: string;
  image: string;
  command?: string[];
  env: Record<string, string>;
  resources: V1ResourceRequirements | undefined;
}

/** Kubernetes would expand `$(NAME)` in commands and variables. */
const literal = (text: string): string => text.replaceAll('$', () => '$$');

function container({ imagePullPolicy }: Installation, { command, env, ...rest }: ContainerSettings): V1Container {
  return {
    ...rest,
    imagePullPolicy,
    command: command?.map(literal),
    env: Object.keys(env)
      .sort()
      .map((name) => ({ name, value: literal(env[name] ?? '') })),
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    volumeMounts: [
      { name: 'userfunc', mountPath: SHARED_FOLDER },
      { name: 'tmp', mountPath: '/tmp' },
    ],
  };
}

/** Returns a container that runs users' code. */
export function userContainer(installation: Installation, settings: ContainerSettings): V1Container {
  const { caBundle, env } = installation.podDefaults;
  const trust = caBundle ? ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE', 'PIP_CERT'] : [];
  const made = container(installation, {
    ...settings,
    env: {
      HOME: '/tmp',
      ...Object.fromEntries(trust.map((name) => [name, `${CA_FOLDER}/ca.crt`])),
      ...env,
      ...settings.env,
    },
  });
  if (caBundle) made.volumeMounts?.push({ name: 'ca', mountPath: CA_FOLDER, readOnly: true });
  return made;
}

/** Returns a container that runs `fission-bundle` beside users' code. */
export function bundleContainer(
  installation: Installation,
  name: string,
  args: string[],
  env: Record<string, string>,
): V1Container {
  return container(installation, {
    name,
    image: installation.bundleImage,
    command: ['node', `${DIST}/main.js`, ...args],
    env: { [FETCHER_ENV.controllerUrl]: installation.controllerUrl, ...env },
    resources: installation.podDefaults.fetcherResources,
  });
}

/** The pod meets the `restricted` Pod Security level. An environment's settings add to the installation's. */
export function podTemplate(
  { release, podDefaults: defaults }: Installation,
  environment: View<'environment'>,
  labels: Record<string, string>,
  spec: V1PodSpec,
): V1PodTemplateSpec {
  const given = Object.entries({ ...NO_MESH.labels, ...defaults.labels, ...environment.podLabels });
  const { caBundle } = defaults;
  return {
    metadata: {
      labels: {
        ...Object.fromEntries(given.filter(([key]) => !key.startsWith(LABEL_PREFIX))),
        [LABEL.release]: release,
        [LABEL.environment]: environment.metadata.name,
        ...labels,
      },
      annotations: { ...NO_MESH.annotations, ...defaults.annotations, ...environment.podAnnotations },
    },
    spec: {
      // Service links are variables named FISSION_*, which would be read as flags.
      enableServiceLinks: false,
      serviceAccountName: environment.serviceAccountName,
      automountServiceAccountToken: environment.serviceAccountName !== undefined,
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' }, ...defaults.securityContext },
      nodeSelector: { ...defaults.nodeSelector, ...environment.nodeSelector },
      tolerations: [...(defaults.tolerations ?? []), ...(environment.tolerations ?? [])],
      imagePullSecrets: [...(defaults.imagePullSecrets ?? []), ...(environment.imagePullSecrets ?? [])],
      affinity: defaults.affinity,
      priorityClassName: defaults.priorityClassName,
      runtimeClassName: defaults.runtimeClassName,
      volumes: [
        { name: 'userfunc', emptyDir: {} },
        { name: 'tmp', emptyDir: {} },
        ...(caBundle
          ? [{ name: 'ca', configMap: { name: caBundle.configMap, items: [{ key: caBundle.key, path: 'ca.crt' }] } }]
          : []),
      ],
      ...spec,
    },
  };
}
