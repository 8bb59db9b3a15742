import { Inject, Module, type OnApplicationBootstrap } from '@nestjs/common';
import { hostname } from 'node:os';
import { instanceCredential } from '../../../platform/auth/instance-keys.js';
import { CONFIG, type Config } from '../../../platform/config/config.js';
import { localUrl } from '../../../platform/http/addresses.js';
import { Log } from '../../../platform/logging/log.js';
import { StartupError } from '../../../platform/startup-error.js';
import { Backend, Leadership } from '../backend.js';
import { KubeApi } from './api/kube-api.js';
import { readReleaseOwner } from './api/release-owner.js';
import { Cluster } from './cluster.js';
import { retirePreviousToken } from './credentials/retire-previous-token.js';
import { KubernetesBackend } from './kubernetes-backend.js';
import { LeaseLeadership } from './lease-leadership.js';

function required(value: string | undefined, flag: string): string {
  if (value === undefined) throw new StartupError(`--backend kubernetes needs ${flag}`);
  return value;
}

function makeBackend(api: KubeApi, config: Config, log: Log): Backend {
  const installation = { ...config, bundleImage: required(config.bundleImage, '--bundle-image') };
  const cluster = new Cluster(api, installation, log, (pod) => instanceCredential(config, pod));
  return new KubernetesBackend(cluster, config.maxPods);
}

function makeLeadership(api: KubeApi, config: Config, log: Log): Leadership {
  const url = localUrl(required(config.podIp, '--pod-ip'), config.poolmgrPort);
  const owner = () => readReleaseOwner(api, config.release);
  return new LeaseLeadership(api, { lease: `${config.release}-poolmgr`, identity: hostname(), url, owner }, log);
}

@Module({
  providers: [
    { provide: KubeApi, inject: [CONFIG], useFactory: (config: Config) => KubeApi.inCluster(config.namespace) },
    { provide: Backend, inject: [KubeApi, CONFIG, Log], useFactory: makeBackend },
    { provide: Leadership, inject: [KubeApi, CONFIG, Log], useFactory: makeLeadership },
  ],
  exports: [Backend, Leadership],
})
export class KubernetesModule implements OnApplicationBootstrap {
  constructor(
    private readonly api: KubeApi,
    private readonly log: Log,
    @Inject(CONFIG) private readonly config: Config,
  ) {}

  onApplicationBootstrap(): void {
    void retirePreviousToken(this.api, this.config.release, this.log);
  }
}
