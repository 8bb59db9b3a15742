import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { root } from './checkout.mjs';

/** Runs one project of jest.config.js and tells whether it passed. `target` is what black-box tests aim at. */
export async function runJest(project, args, target) {
  const jest = path.join(root, 'node_modules', 'jest', 'bin', 'jest.js');
  const node = ['--experimental-vm-modules', '--disable-warning=ExperimentalWarning'];
  const child = spawn(process.execPath, [...node, jest, ...args, '--selectProjects', project], {
    cwd: root,
    stdio: 'inherit',
    env: { ...process.env, ...(target && { FISSION_TEST_TARGET: JSON.stringify(target) }) },
  });
  const [code] = await once(child, 'exit');
  return code === 0;
}
