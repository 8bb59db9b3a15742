import { afterAll, afterEach, beforeAll, describe } from '@jest/globals';
import { execFileSync } from 'node:child_process';
import { found } from '../../../support/need-table.mjs';
import { describeWith } from '../../../support/needs.js';
import type { App } from './app.js';
import { Version } from './version.js';

/** Declares a suite about an app for this Node, and again for each of the others. */
export function describeApp(app: App, suite: (version: () => Version, node: string) => void) {
  describeWith('posix', app.title, () => {
    let version: Version;
    beforeAll(() => (version = new Version(app)).store());
    afterEach(() => version.stopInstances());
    afterAll(() => version.destroy());
    const on = (node: string) => suite(() => version, node);
    describe(`on Node ${process.version}`, () => on(process.execPath));
    for (const node of found('other-nodes') ?? []) {
      describe(`on Node ${execFileSync(node, ['--version'], { encoding: 'utf8' }).trim()}`, () => on(node));
    }
  });
}
