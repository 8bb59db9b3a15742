import { option, text } from '../option.js';

export const kubernetesOptions = {
  namespace: option(text, 'Kubernetes namespace of the function pods'),
};
