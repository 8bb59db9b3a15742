import { type RuntimeName, stockRuntime } from '../../api/resources/defaults.js';
import type { EnvironmentView } from '../api/client.js';

const STARTERS: Record<RuntimeName, { filename: string; source: string }> = {
  node: {
    filename: 'index.js',
    source: `export default async function ({ request }) {
  const name = request.query.name ?? 'world';
  console.log('greeting', name);
  return { message: \`Hello, \${name}!\` };
}
`,
  },
  python: {
    filename: 'main.py',
    source: `from flask import request


def main():
    name = request.args.get("name", "world")
    print("greeting", name)
    return {"message": f"Hello, {name}!"}
`,
  },
  shell: { filename: 'main.sh', source: '#!/bin/sh\necho "Hello from $REQUEST_METHOD $REQUEST_URI"\n' },
};

/** The code that a new function starts with. */
export function starterFor(environment: EnvironmentView | undefined): { filename: string; source: string } {
  const runtime = environment?.runtime ?? stockRuntime(environment?.runContainerImageUrl);
  return runtime ? STARTERS[runtime] : { filename: 'function', source: '' };
}
