// One example for each language is deployed on pods.
import path from 'node:path';
import { root } from '../../../scripts/lib/checkout.mjs';
import { installed, pythonOfImage } from '../../../scripts/lib/installed-apps.mjs';

const example = (name, runtime, more) => ({ name, runtime, source: path.join(root, 'examples', name), ...more });
const EXAMPLES = [
  example('express', 'node'),
  example('fastapi', 'python', { requirements: ['fastapi', 'uvicorn'] }),
  example('go', 'go'),
];

/** Gives them with their packages. The first call needs the registries, which the local cluster cannot reach. */
export const exampleApps = () => EXAMPLES.map((app) => installed(app, { pythonVersion: pythonOfImage() }));
