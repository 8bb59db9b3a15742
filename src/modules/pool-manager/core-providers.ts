import type { Provider } from '@nestjs/common';
import { Catalog } from './catalog/catalog.js';
import { Reachability } from './catalog/reachability.js';
import { GenericPoolManager } from './generic-pool-manager.js';
import { Autoscaler } from './instances/autoscaler.js';
import { Drainer } from './instances/drainer.js';
import { Incidents } from './instances/incidents.js';
import { Inventory } from './instances/inventory.js';
import { Launcher } from './instances/launcher.js';
import { Rolls } from './instances/rolls.js';
import { Saturation } from './instances/saturation.js';
import { Trials } from './instances/trials.js';
import { Versions } from './instances/versions.js';
import { FunctionLogs } from './logs/function-logs.js';
import { Capacity } from './pools/capacity.js';
import { genericPoolFactory } from './pools/generic-pool.factory.js';
import { Pools } from './pools/pools.js';
import { RouterHub } from './routers/router-hub.js';
import { FunctionStatistics } from './stats/function-statistics.js';
import { PoolMetrics } from './stats/pool-metrics.js';
import { Builds } from './steps/builds.js';
import { PendingSteps } from './steps/pending-steps.js';

/** All that decides. None of it opens a socket, so unit tests run it whole on a fake backend, controller and clock. */
export const CORE_PROVIDERS: Provider[] = [
  ...[Catalog, Reachability, RouterHub],
  ...[genericPoolFactory, Pools, Capacity],
  ...[Versions, Autoscaler, Saturation, Launcher, Drainer, Incidents, Inventory, Trials, Rolls],
  ...[FunctionLogs, FunctionStatistics, PoolMetrics],
  ...[GenericPoolManager, Builds, PendingSteps],
];
