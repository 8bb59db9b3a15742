import { ALL_RUNTIMES, type RuntimeName } from '../../../../api/runtimes/index.js';
import { choice, integer, option, type Option, type Parser, text } from '../option.js';

const image: Parser<string> = { ...text, placeholder: 'IMAGE' };

const jsonObject: Parser<object> = {
  placeholder: 'JSON',
  parse(value) {
    const parsed: unknown = JSON.parse(value);
    if (typeof parsed === 'object' && parsed !== null && !Array.isArray(parsed)) return parsed;
    throw new Error('must be a JSON object');
  },
};

/** The help lists the images that default to the platform's own before those that an installation must name. */
const runtimeImages = Object.fromEntries(
  ALL_RUNTIMES.toSorted((a, b) => Number(!!a.needsOwnImage) - Number(!!b.needsOwnImage)).map(
    ({ name, title, needsOwnImage }) => {
      const use = needsOwnImage ? `and builder; ${title} functions need it` : '(default: --bundle-image)';
      return [`${name}Image`, option(image, `image of the ${title} runtime ${use}`)];
    },
  ),
) as Record<`${RuntimeName}Image`, Option<string | undefined>>;

const builderImages = Object.fromEntries(
  ALL_RUNTIMES.filter(({ builder }) => builder?.needsOwnImage).map(({ name, title }) => [
    `${name}BuilderImage`,
    option(image, `image of the ${title} builder; ${title} functions need it`),
  ]),
) as Record<`${RuntimeName}BuilderImage`, Option<string | undefined>>;

export const kubernetesOptions = {
  namespace: option(text, "Kubernetes namespace of the function pods (default: the pool manager's own)"),
  release: option(text, 'names the installation in its namespace; the ConfigMap NAME-functions must exist', 'fission'),
  podIp: option({ ...text, placeholder: 'ADDRESS' }, 'where a standby pool manager reaches this one'),
  bundleImage: option(image, 'image of the fetcher and of the Node builder'),
  ...runtimeImages,
  ...builderImages,
  imagePullPolicy: option(choice('IfNotPresent', 'Always', 'Never'), 'for function and build pods', 'IfNotPresent'),
  podDefaults: option(jsonObject, "settings of function and build pods, as in the chart's functions.pod", '{}'),
  maxPods: option(integer(1), 'most function pods at once, generic and specialized together', 500),
};
