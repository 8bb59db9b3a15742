import { NODE_RUNTIME_FLAG } from '../protocol/runtime.js';
import type { RuntimeDefinition } from './definition.js';
import {
  hasBuildScripts,
  hasDependencies,
  isTypeScriptSource,
  listsPackages,
  type PackageManifest,
  parseManifest,
} from './node-project.js';
import { readStartScript } from './node-start-script.js';

/** Whoever uploads the packages that a project lists has installed and built it already. */
function needsBuild(manifest: PackageManifest, hasPackages: boolean): boolean {
  const hasScripts = hasBuildScripts(manifest) || Boolean(readStartScript(manifest)?.builds.length);
  if (hasPackages) return hasScripts && !listsPackages(manifest);
  // Only the builder knows which Node will run the code.
  const hasMore = manifest.workspaces !== undefined || manifest.engines?.node !== undefined;
  return hasScripts || hasMore || hasDependencies(manifest);
}

export const node: RuntimeDefinition = {
  title: 'Node',
  stockImage: 'node',
  flags: [NODE_RUNTIME_FLAG],
  builder: {
    manifests: {
      'package.json': (text, hasPackages) => needsBuild(parseManifest(text), hasPackages),
      'pnpm-workspace.yaml': (_text, hasPackages) => !hasPackages,
    },
    packages: 'node_modules',
    compiles: isTypeScriptSource,
    // A developer's node_modules holds the development tools too.
    replacesPackages: (text) => listsPackages(parseManifest(text)),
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
