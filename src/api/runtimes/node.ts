import { NODE_RUNTIME_FLAG } from '../protocol/runtime.js';
import type { RuntimeDefinition } from './definition.js';
import { hasDependencies, isTypeScriptSource, parseManifest } from './node-project.js';

export const node: RuntimeDefinition = {
  title: 'Node',
  stockImage: 'node',
  flags: [NODE_RUNTIME_FLAG],
  builder: {
    manifests: { 'package.json': (text, hasPackages) => !hasPackages && hasDependencies(parseManifest(text)) },
    packages: 'node_modules',
    compiles: isTypeScriptSource,
    // A developer's node_modules holds the development tools too.
    replacesPackages: (text) => hasDependencies(parseManifest(text), parseManifest(text).devDependencies),
    variables: /^NPM_CONFIG_(REGISTRY|CACHE|CAFILE|USERCONFIG)$/i,
  },
  manifests: ['package.json'],
  extensions: ['js', 'mjs', 'cjs', 'ts', 'mts', 'cts'],
  otherExtensions: ['jsx', 'tsx'],
  shebangs: ['node'],
  mainFiles: { names: ['index'], endings: ['.js', '.mjs', '.cjs', '.ts', '/index.js', '/index.mjs', '/index.cjs'] },
  starter: {
    filename: 'index.js',
    source: `export default async function ({ request }) {
  const name = request.query.name ?? 'world';
  console.log('greeting', name);
  return { message: \`Hello, \${name}!\` };
}
`,
  },
};
