import { POOL_DEFAULTS } from './defaults.js';
import { type RuntimeName, RUNTIME_NAMES } from '../runtimes/index.js';
import { DEFAULT_NAMESPACE, keyOf, type ResourceKey } from './identity.js';
import { Resource } from './resource.js';
import { Field } from '../validation/field.js';
import { dnsName, labelKey, MAX_RECORD_BYTES, namespaceOrAll, resourceName, variables } from '../validation/names.js';
import { integer, listOf, mapOf, matching, number, object, oneOf, text } from '../validation/rules.js';

const optional = { optional: true };
const image = matching(/^\w[\w.\-/:@]*$/, 512, 'an image name such as "example.com/team/image:1.0"');
const labelValue = matching(/^([A-Za-z0-9]([-\w.]*[A-Za-z0-9])?)?$/, 63, 'letters, digits, "-", "_" and "."');
const quantity = matching(/^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE]\d+)?$/, 32, 'a string like "250m" or "128Mi"');

export class PoolSettings {
  @Field(integer(0, 1000), 'Generic instances that are kept ready.')
  min: number = POOL_DEFAULTS.min;

  @Field(integer(1, 1000), 'How far the pool grows under many cold starts.')
  max: number = POOL_DEFAULTS.max;

  @Field(number(0, 7 * 24 * 3600), 'How long an unused pool stays. It comes back with the next call.')
  idleSeconds: number = POOL_DEFAULTS.idleSeconds;
}

export class Builder {
  @Field(
    image,
    "The image that builds run in. Without a command, its `build` runs. Fission's stock names mean the built-in builder.",
    optional,
  )
  image?: string;

  @Field(
    listOf(text(MAX_RECORD_BYTES), 100, 1),
    'Program and arguments. It reads the folder $SRC_PKG and fills the folder $DEPLOY_PKG.',
    optional,
  )
  command?: string[];

  @Field(variables, 'Variables for the build.', optional)
  parameters?: Record<string, string>;

  @Field(listOf(resourceName, 32), 'Secrets of `default` whose values become variables of the build.', optional)
  secrets?: string[];
}

export class ResourceRequirements {
  @Field(mapOf(labelKey, quantity), 'What a pod is sure to get, such as `cpu` and `memory`.', optional)
  requests?: Record<string, string>;

  @Field(mapOf(labelKey, quantity), 'The most that a pod may use.', optional)
  limits?: Record<string, string>;
}

export class Toleration {
  @Field(text(317), 'The key of the taint.', optional)
  key?: string;

  @Field(oneOf(['Exists', 'Equal']), 'How the value is compared.', optional)
  operator?: 'Exists' | 'Equal';

  @Field(labelValue, 'The value of the taint.', optional)
  value?: string;

  @Field(oneOf(['NoSchedule', 'PreferNoSchedule', 'NoExecute']), 'The effect that is tolerated.', optional)
  effect?: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';

  @Field(integer(0), 'How long `NoExecute` is tolerated.', optional)
  tolerationSeconds?: number;
}

export class PullSecret {
  @Field(dnsName, 'The name of a Kubernetes Secret.')
  name!: string;
}

export class Environment extends Resource {
  @Field(oneOf(RUNTIME_NAMES), 'A built-in runtime. Give this, `runContainerImageUrl` or both.', optional)
  runtime?: RuntimeName;

  @Field(image, 'An image that speaks the specialize protocol. Only Kubernetes runs it.', optional)
  runContainerImageUrl?: string;

  @Field(listOf(namespaceOrAll, 1000), 'The namespaces whose functions may use it, or `*`.')
  namespaces: string[] = [DEFAULT_NAMESPACE];

  @Field(object(PoolSettings), 'The pool of started but empty instances.')
  pool: PoolSettings = new PoolSettings();

  @Field(variables, 'Variables that every instance starts with.')
  env: Record<string, string> = {};

  @Field(object(ResourceRequirements), 'For the runtime container, as in Kubernetes.', optional)
  resources?: ResourceRequirements;

  @Field(mapOf(labelKey, labelValue), 'As in Kubernetes.', optional)
  nodeSelector?: Record<string, string>;

  @Field(listOf(object(Toleration), 100), 'As in Kubernetes.', optional)
  tolerations?: Toleration[];

  @Field(listOf(object(PullSecret), 100), 'As in Kubernetes.', optional)
  imagePullSecrets?: PullSecret[];

  @Field(mapOf(labelKey, labelValue), "More labels for the environment's pods.", optional)
  podLabels?: Record<string, string>;

  @Field(mapOf(labelKey, text(MAX_RECORD_BYTES)), "Annotations for the environment's pods.", optional)
  podAnnotations?: Record<string, string>;

  @Field(dnsName, 'A service account that `--allowed-service-accounts` lists.', optional)
  serviceAccountName?: string;

  @Field(object(Builder), "How uploaded code is built. Without it, by the runtime's built-in builder.", optional)
  builder?: Builder;

  key(): ResourceKey<'environment'> {
    return keyOf('environment', this.metadata);
  }
}
