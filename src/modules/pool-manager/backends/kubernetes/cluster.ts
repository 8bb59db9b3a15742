import type { V1OwnerReference, V1Pod } from '@kubernetes/client-node';
import { localUrl } from '../../../platform/http/addresses.js';
import type { Log } from '../../../platform/logging/log.js';
import type { KubeApi } from './api/kube-api.js';
import { readReleaseOwner } from './api/release-owner.js';
import { WatchCache } from './api/watch-cache.js';
import { LABEL } from './manifests/labels.js';
import type { Installation } from './manifests/pod-template.js';
import { PodIdentity } from './pod-identity.js';
import { SilentNodes } from './silent-nodes.js';

/** The owner gets another uid if it is deleted and applied again, and the pods of the old one are deleted at once. */
const OWNER_MS = 30_000;

/** Stands for one release's part of the cluster. Its label keeps every other release out of sight. */
export class Cluster {
  readonly pods: WatchCache<V1Pod>;
  readonly silentNodes = new SilentNodes();
  readonly identity: PodIdentity;
  readonly selection: { namespace: string; labelSelector: string };
  /** Pods reach this very pool manager here. */
  readonly poolManagerUrl: string;
  /** Once this is true, another pool manager may be in charge, and this one writes nothing more. */
  stopped = false;
  private knownOwner: { reference: Promise<V1OwnerReference>; at: number } | undefined;

  constructor(
    readonly api: KubeApi,
    readonly installation: Installation,
    readonly log: Log,
    readonly credentialOf: (pod: string) => string,
  ) {
    const { namespace } = api;
    const labelSelector = `${LABEL.release}=${installation.release}`;
    this.selection = { namespace, labelSelector };
    this.identity = new PodIdentity(api, log);
    this.poolManagerUrl = localUrl(installation.podIp ?? '', installation.poolmgrPort);
    const list = () => api.core.listNamespacedPod(this.selection);
    const path = `/api/v1/namespaces/${namespace}/pods`;
    this.pods = new WatchCache(api, { path, labelSelector, list }, (message) => log.warn(message));
  }

  /** Returns the chart's object that owns all that is made here. */
  owner(): Promise<V1OwnerReference> {
    if (!this.knownOwner || performance.now() - this.knownOwner.at > OWNER_MS) {
      this.knownOwner = { reference: readReleaseOwner(this.api, this.installation.release), at: performance.now() };
      this.knownOwner.reference.catch(() => (this.knownOwner = undefined));
    }
    return this.knownOwner.reference;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.pods.stop();
  }
}
