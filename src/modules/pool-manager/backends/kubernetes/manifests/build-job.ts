import type { V1Container, V1Job, V1OwnerReference } from '@kubernetes/client-node';
import { FETCHER_ENV } from '../../../../../api/protocol/fetcher.js';
import { RUNTIMES } from '../../../../../api/runtimes/index.js';
import type { BuildOrder } from '../../backend.js';
import { builderProgram } from './images.js';
import { CONTAINER, LABEL } from './labels.js';
import { bundleContainer, type Installation, podTemplate, SHARED_FOLDER, userContainer } from './pod-template.js';

/** This matters only for a Job whose pool manager died and has no successor. */
const KEEP_FINISHED_SECONDS = 600;
/** A container runtime reads the two output streams apart, and would shuffle their lines. */
const WITH_BUILD_ENV = `exec 2>&1 && . ${SHARED_FOLDER}/build.env && cd "$SRC_PKG" && exec "$@"`;

/** Fetch, build and upload run one after another, and the builder, which runs users' code, sees neither ticket. */
export function buildJob(installation: Installation, order: BuildOrder, run: string, owner: V1OwnerReference): V1Job {
  const step = (name: 'fetch' | 'upload', ticket: string): V1Container =>
    bundleContainer(installation, CONTAINER[name], ['builder', name], {
      [FETCHER_ENV.instance]: order.id,
      [FETCHER_ENV.ticket]: ticket,
    });
  const { image, command } = builderProgram(installation, order);
  const caches = (order.runtime && RUNTIMES[order.runtime].builder?.downloadCaches) ?? [];
  const builder = userContainer(installation, {
    name: CONTAINER.build,
    image,
    command: ['sh', '-c', WITH_BUILD_ENV, 'build', ...command],
    env: Object.fromEntries(caches.map((name) => [name, `${SHARED_FOLDER}/cache/${name.toLowerCase()}`])),
    resources: installation.podDefaults.builderResources,
  });
  // A build's output may hold its secrets, and has no place in the pod's status.
  builder.terminationMessagePolicy = 'File';
  const template = podTemplate(
    installation,
    order.settings,
    { [LABEL.build]: run, [LABEL.namespace]: order.namespace, [LABEL.function]: order.name },
    {
      initContainers: [step('fetch', order.fetchTicket), builder],
      containers: [step('upload', order.uploadTicket)],
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 1,
    },
  );
  return {
    metadata: {
      name: `${installation.release.slice(0, 40)}-build-${run}`,
      labels: template.metadata?.labels,
      ownerReferences: [owner],
    },
    spec: {
      template,
      backoffLimit: 0,
      activeDeadlineSeconds: Math.ceil(order.timeoutSeconds) + 5,
      ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
    },
  };
}
