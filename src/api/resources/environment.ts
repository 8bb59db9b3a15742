import { POOL_DEFAULTS, type RuntimeName } from './defaults.js';
import { Resource } from './resource.js';

export class PoolSettings {
  min: number = POOL_DEFAULTS.min;
  max: number = POOL_DEFAULTS.max;
  idleSeconds: number = POOL_DEFAULTS.idleSeconds;
}

export class Builder {
  image?: string;
  /** Program and arguments. It reads the folder $SRC_PKG and fills the folder $DEPLOY_PKG. */
  command?: string[];
  /** Variables for the build. */
  parameters?: Record<string, string>;
  secrets?: string[];
}

export class ResourceRequirements {
  requests?: Record<string, string>;
  limits?: Record<string, string>;
}

export class Toleration {
  key?: string;
  operator?: 'Exists' | 'Equal';
  value?: string;
  effect?: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
  tolerationSeconds?: number;
}

export class Environment extends Resource {
  runtime?: RuntimeName;
  runContainerImageUrl?: string;
  pool: PoolSettings = new PoolSettings();
  env: Record<string, string> = {};
  resources?: ResourceRequirements;
  nodeSelector?: Record<string, string>;
  tolerations?: Toleration[];
  imagePullSecrets?: { name: string }[];
  podLabels?: Record<string, string>;
  podAnnotations?: Record<string, string>;
  serviceAccountName?: string;
  builder?: Builder;

  key(): `environment/${string}` {
    return `environment/${this.metadata.name}`;
  }
}
