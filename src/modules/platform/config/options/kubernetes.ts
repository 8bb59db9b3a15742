import { choice, integer, option, type Parser, text } from '../option.js';

const image: Parser<string> = { ...text, placeholder: 'IMAGE' };

const jsonObject: Parser<object> = {
  placeholder: 'JSON',
  parse(value) {
    const parsed: unknown = JSON.parse(value);
    if (typeof parsed === 'object' && parsed !== null && !Array.isArray(parsed)) return parsed;
    throw new Error('must be a JSON object');
  },
};

export const kubernetesOptions = {
  namespace: option(text, "Kubernetes namespace of the function pods (default: the pool manager's own)"),
  release: option(
    text,
    'names the installation in its namespace; the Lease NAME-poolmgr and the ConfigMap NAME-functions must exist',
    'fission',
  ),
  podIp: option({ ...text, placeholder: 'ADDRESS' }, 'where a standby pool manager reaches this one'),
  bundleImage: option(image, 'image of the fetcher and of the Node builder'),
  nodeImage: option(image, 'image of the Node runtime (default: --bundle-image)'),
  shellImage: option(image, 'image of the shell runtime (default: --bundle-image)'),
  pythonImage: option(image, 'image of the Python runtime and builder; Python functions need it'),
  imagePullPolicy: option(choice('IfNotPresent', 'Always', 'Never'), 'for function and build pods', 'IfNotPresent'),
  podDefaults: option(jsonObject, "settings of function and build pods, as in the chart's functions.pod", '{}'),
  maxPods: option(integer(1), 'most function pods at once, generic and specialized together', 500),
};
