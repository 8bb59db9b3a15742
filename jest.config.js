import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';

const swc = JSON.parse(readFileSync(new URL('.swcrc', import.meta.url), 'utf8'));

const tier = (displayName, testMatch) => ({
  displayName,
  testMatch: [`<rootDir>/${testMatch}`],
  roots: ['<rootDir>/src', '<rootDir>/test'],
  // These folders hold users' projects, with tests and package names of their own.
  modulePathIgnorePatterns: ['<rootDir>/test/apps/projects/'],
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  transform: { '\\.ts$': ['@swc/jest', { ...swc, swcrc: false }] },
});

// Run these through scripts/test.mjs, which starts the platform that the black-box tier needs.
export default {
  // A bound on hangs, not a speed target.
  testTimeout: 120_000,
  // Jest would use one worker on two cores, though most tests spend their time waiting.
  maxWorkers: Math.max(2, availableParallelism() - 1),
  projects: [
    tier('unit', 'src/**/*.spec.ts'),
    tier('integration', 'test/integration/**/*.test.ts'),
    tier('blackbox', 'test/blackbox/**/*.test.ts'),
    tier('apps', 'test/apps/*.test.ts'),
    tier('chaos', 'test/chaos/**/*.test.ts'),
    tier('cluster', 'test/cluster/**/*.test.ts'),
  ],
};
