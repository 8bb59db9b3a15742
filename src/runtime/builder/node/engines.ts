import semver from 'semver';
import { manifestFile, type Project } from './project.js';

/**
 * Code for a later Node uses what ours lacks, so it is refused. A range that ends before our Node is nearly always a
 * pin that nobody has moved, and the check that a version loads finds most of the others.
 */
export function checkEngines({ top, served }: Project): void {
  for (const one of new Set([top, ...served])) {
    const range = one.manifest.engines?.node;
    if (typeof range !== 'string' || !semver.validRange(range, { loose: true })) continue;
    if (semver.satisfies(process.version, range, { loose: true, includePrerelease: true })) continue;
    const problem = `${manifestFile(one)}: engines.node is "${range}", but functions run on Node ${process.versions.node} here.`;
    if (semver.intersects(range, `<${process.version}`, { loose: true })) console.log(`Warning: ${problem}`);
    else throw new Error(`${problem} Widen engines.node, or run the platform on a later Node.`);
  }
}
