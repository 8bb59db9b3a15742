import { Controller, Get } from '@nestjs/common';
import type { FunctionStats, InstanceInfo, PoolInfo } from '../../../api/protocol/observations.js';
import type { ResourceId } from '../../../api/resources/identity.js';
import { Requires } from '../../platform/auth/access.guard.js';
import { Id } from '../../platform/http/resource-id.js';
import { Catalog } from '../catalog/catalog.js';
import { Versions } from '../instances/versions.js';
import { PoolStatus } from '../scaling/pool-status.js';
import { FunctionStatistics } from '../stats/function-statistics.js';

/** Serves the live data that the controller passes on to users. */
@Controller('v1')
export class ObservationsController {
  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly poolStatus: PoolStatus,
    private readonly statistics: FunctionStatistics,
  ) {}

  @Get('environments/:name/pool')
  @Requires('platform:internal')
  pool(@Id('environment') id: ResourceId): Promise<PoolInfo> {
    return this.poolStatus.of(id);
  }

  @Get('functions/:name/instances')
  @Requires('platform:internal')
  async instances(@Id('function') id: ResourceId): Promise<InstanceInfo[]> {
    await this.catalog.require('function', id);
    return this.versions.describe(id);
  }

  @Get('functions/:name/stats')
  @Requires('platform:internal')
  async stats(@Id('function') id: ResourceId): Promise<FunctionStats> {
    await this.catalog.require('function', id);
    return this.statistics.of(id);
  }
}
