import { CoreV1Api, KubeConfig } from '@kubernetes/client-node';
import { eventually } from '../../test/support/wait.mjs';
import { timed } from './rounds.mjs';

const PORT = 8080;
const POLL = { intervalMs: 10 };

/**
 * Gives a function that times a new pod whose `command` is a server, from the request that creates it to its first
 * answer. The image is on the node, and the pod is called as soon as it has an address, with no wait for a probe.
 */
export function podStarter({ context, namespace }, { image, command }, call) {
  const config = new KubeConfig();
  config.loadFromDefault();
  config.setCurrentContext(context);
  const pods = config.makeApiClient(CoreV1Api);
  const container = {
    name: 'server',
    image,
    imagePullPolicy: 'Never',
    command,
    env: [
      { name: 'HOST', value: '0.0.0.0' },
      { name: 'PORT', value: String(PORT) },
    ],
    securityContext: {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  const body = {
    metadata: { generateName: 'baseline-' },
    spec: { containers: [container], automountServiceAccountToken: false, terminationGracePeriodSeconds: 1 },
  };

  return async () => {
    let name;
    const time = await timed(async () => {
      ({ name } = (await pods.createNamespacedPod({ namespace, body })).metadata);
      const address = await eventually(
        async () => (await pods.readNamespacedPod({ namespace, name })).status.podIP ?? false,
        POLL,
      );
      await eventually(() => call(`http://${address}:${PORT}`), POLL);
    });
    await pods.deleteNamespacedPod({ namespace, name });
    const fieldSelector = `metadata.name=${name}`;
    await eventually(async () => (await pods.listNamespacedPod({ namespace, fieldSelector })).items.length === 0, {
      intervalMs: 200,
    });
    return time;
  };
}
