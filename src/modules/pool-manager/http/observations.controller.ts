import { Controller, Get, Param, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { ServerResponse } from 'node:http';
import { HEADER } from '../../../api/headers.js';
import type { FunctionStats, InstanceInfo, PoolInfo } from '../../../api/protocol/observations.js';
import { Catalog } from '../catalog/catalog.js';
import { Rolls } from '../instances/rolls.js';
import { Versions } from '../instances/versions.js';
import { FunctionLogs } from '../logs/function-logs.js';
import { LogStreams } from '../logs/log-streams.js';
import { Pools } from '../pools/pools.js';
import { FunctionStatistics } from '../stats/function-statistics.js';
import { PendingSteps } from '../steps/pending-steps.js';
import { logQuery } from './requests.js';

function beginLines(reply: FastifyReply): ServerResponse {
  const { raw } = reply.hijack();
  raw.writeHead(200, {
    'content-type': 'application/x-ndjson',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    [HEADER.requestId]: reply.request.id,
  });
  raw.flushHeaders();
  return raw;
}

/** What the controller relays to users. */
@Controller('v1')
export class ObservationsController {
  constructor(
    private readonly catalog: Catalog,
    private readonly versions: Versions,
    private readonly pools: Pools,
    private readonly rolls: Rolls,
    private readonly statistics: FunctionStatistics,
    private readonly functionLogs: FunctionLogs,
    private readonly steps: PendingSteps,
    private readonly streams: LogStreams,
  ) {}

  @Get('environments/:name/pool')
  async pool(@Param('name') name: string): Promise<PoolInfo> {
    // People ask about what they have just changed.
    await this.catalog.catchUpBriefly();
    const info = await this.pools.info(name);
    return { ...info, rolls: this.catalog.environment(name) && this.rolls.of(name) };
  }

  @Get('functions/:name/instances')
  async instances(@Param('name') name: string): Promise<InstanceInfo[]> {
    await this.catalog.require('function', name);
    return this.versions.describe(name);
  }

  @Get('functions/:name/stats')
  async stats(@Param('name') name: string): Promise<FunctionStats> {
    await this.catalog.require('function', name);
    return this.statistics.of(name);
  }

  @Get('functions/:name/logs')
  async logs(@Param('name') name: string, @Query() query: unknown, @Res() reply: FastifyReply): Promise<void> {
    const wanted = logQuery(query);
    await this.catalog.require('function', name);
    this.streams.send(this.functionLogs.of(name), wanted, () => beginLines(reply));
  }

  @Get('functions/:name/build-logs')
  async buildLogs(@Param('name') name: string, @Query() query: unknown, @Res() reply: FastifyReply): Promise<void> {
    const wanted = logQuery(query);
    this.streams.send(await this.steps.buildLog(name, wanted.uid), wanted, () => beginLines(reply));
  }
}
