import { Controller, Get, Query, Res } from '@nestjs/common';
import { ApiExtraModels, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import type { ErrorCode } from '../../../api/errors.js';
import type { PoolInfo } from '../../../api/protocol/observations.js';
import { keyOf, type ResourceId } from '../../../api/resources/identity.js';
import { Caller, Requires } from '../../platform/auth/access.guard.js';
import type { Principal } from '../../platform/auth/principal.js';
import { Id } from '../../platform/http/resource-id.js';
import { KnownResources } from '../auth/known-resources.js';
import { Documented, EXAMPLE_ENVIRONMENT, EXAMPLE_FUNCTION } from '../openapi/operation.js';
import {
  FunctionStatsSchema,
  InstanceSchema,
  LOG_LINES,
  LogLineSchema,
  LogQuery,
  PoolSchema,
} from './observation-schemas.js';
import { ObservationsService } from './observations.service.js';

const errors: ErrorCode[] = ['not_found', 'unavailable'];
const ofFunction = { name: EXAMPLE_FUNCTION, errors };

/** Serves what the pool manager knows about running functions. */
@Controller('v1')
@ApiTags('Running functions')
@ApiExtraModels(LogLineSchema)
export class ObservationsController {
  constructor(
    private readonly service: ObservationsService,
    private readonly known: KnownResources,
  ) {}

  @Get('functions/:name/instances')
  @Requires('function:read', 'plain')
  @Documented({
    id: 'listInstances',
    summary: "List the function's instances",
    answer: { type: [InstanceSchema], description: 'Of all versions.' },
    ...ofFunction,
  })
  instances(@Id('function') id: ResourceId, @Res() reply: FastifyReply): Promise<void> {
    return this.service.forward(keyOf('function', id), reply);
  }

  @Get('functions/:name/stats')
  @Requires('function:read', 'plain')
  @Documented({
    id: 'getFunctionStats',
    summary: 'Read counts of calls, errors and cold starts',
    answer: { type: FunctionStatsSchema, description: 'Totals, and the recent past.' },
    ...ofFunction,
  })
  stats(@Id('function') id: ResourceId, @Res() reply: FastifyReply): Promise<void> {
    return this.service.forward(keyOf('function', id), reply);
  }

  @Get('functions/:name/logs')
  @Requires('function:read', 'plain')
  @Documented({ id: 'getFunctionLogs', summary: "Read the function's log", answer: LOG_LINES, ...ofFunction })
  logs(@Id('function') id: ResourceId, @Query() query: LogQuery, @Res() reply: FastifyReply): Promise<void> {
    return this.service.forward(keyOf('function', id), reply, query);
  }

  @Get('environments/:name/pool')
  @Requires('environment:read', 'pool')
  @Documented({
    id: 'getPool',
    summary: "Read the size of the environment's pool",
    answer: { type: PoolSchema, description: 'Zeros while there is no pool.' },
    name: EXAMPLE_ENVIRONMENT,
    errors,
  })
  async pool(@Id('environment') id: ResourceId, @Caller() caller: Principal): Promise<PoolInfo> {
    await this.known.require('environment', id, caller);
    return this.service.pool(id);
  }
}
