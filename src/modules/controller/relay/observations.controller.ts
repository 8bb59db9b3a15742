import { Controller, Get, Req, Res } from '@nestjs/common';
import { ApiExtraModels, ApiTags, getSchemaPath } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { pipeline } from 'node:stream/promises';
import type { ErrorCode } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { ENVIRONMENTS } from '../environments/environments.controller.js';
import { ApiFunctionName } from '../functions/functions.controller.js';
import { BuildLogs } from '../functions/steps/build-logs.js';
import { ApiName, count, flag, nameOf, word } from '../http/parameters.js';
import { OpenStreams } from '../http/streams.js';
import { Documented } from '../openapi/operation.js';
import { FunctionStatsSchema, InstanceSchema, LogLineSchema, PoolSchema } from './observation-schemas.js';
import { Relay } from './relay.js';

const TIMEOUT_MS = 4000;
const JSON_LINES = 'application/x-ndjson';

const FOLLOW = flag('follow', 'Keep the answer open, and send new lines as they come.');
const TAIL = count('tail', 0, 'Start with only this many of the last lines.');
const BUILD_UID = word('uid', 'The version. Without it, the newest.');

const errors: ErrorCode[] = ['not_found', 'unavailable'];
const lines = {
  description: 'One `LogLine` on each line.',
  content: { [JSON_LINES]: { schema: { $ref: getSchemaPath(LogLineSchema) } } },
};

/** What the pool manager knows about running functions. */
@Controller('v1')
@ApiTags('Running functions')
@ApiExtraModels(LogLineSchema)
export class ObservationsController {
  constructor(
    private readonly resources: ResourceStore,
    private readonly builds: BuildLogs,
    private readonly relay: Relay,
    private readonly streams: OpenStreams,
  ) {}

  @Get('functions/:name/instances')
  @Documented(
    {
      id: 'listInstances',
      summary: "List the function's instances",
      answer: { type: [InstanceSchema], description: 'Of all versions.' },
      errors,
    },
    ApiFunctionName,
  )
  instances(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.observe('function', request, reply);
  }

  @Get('functions/:name/stats')
  @Documented(
    {
      id: 'getFunctionStats',
      summary: 'Read counts of calls, errors and cold starts',
      answer: { type: FunctionStatsSchema, description: 'Totals, and the recent past.' },
      errors,
    },
    ApiFunctionName,
  )
  stats(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.observe('function', request, reply);
  }

  @Get('functions/:name/logs')
  @Documented(
    { id: 'getFunctionLogs', summary: "Read the function's log", answer: lines, errors },
    ApiFunctionName,
    FOLLOW.documented,
    TAIL.documented,
  )
  logs(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.observe('function', request, reply, { follow: FOLLOW.read(request), tail: TAIL.read(request) });
  }

  @Get('functions/:name/build-logs')
  @Documented(
    {
      id: 'getBuildLogs',
      summary: "Read the log of a version's build",
      description:
        'It is kept as long as the version is. Its last line says what the load pack holds, or why there is none. ' +
        'It is empty for a version that needed neither.',
      answer: lines,
      errors,
    },
    ApiFunctionName,
    BUILD_UID.documented,
    FOLLOW.documented,
  )
  async buildLogs(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    const signal = this.streams.track(reply.raw);
    const log = await this.builds.open(nameOf(request), BUILD_UID.read(request), FOLLOW.read(request) ?? false);
    const response = reply.hijack().raw;
    response.writeHead(200, { 'content-type': JSON_LINES, [HEADER.requestId]: request.id }).flushHeaders();
    // A failure has cut the connection, which is all that can be said once the answer has begun.
    await pipeline(log ?? [], response, { signal }).catch(() => undefined);
  }

  @Get('environments/:name/pool')
  @Documented(
    {
      id: 'getPool',
      summary: "Read the size of the environment's pool",
      answer: { type: PoolSchema, description: 'Zeros while there is no pool.' },
      errors,
    },
    ApiName(ENVIRONMENTS.examples.create.metadata.name),
  )
  pool(@Req() request: FastifyRequest, @Res() reply: FastifyReply): Promise<void> {
    return this.observe('environment', request, reply);
  }

  private async observe(
    kind: 'function' | 'environment',
    request: FastifyRequest,
    reply: FastifyReply,
    query: { follow?: boolean; tail?: number } = {},
  ): Promise<void> {
    await this.resources.get(kind, nameOf(request));
    const given = Object.entries<boolean | number | undefined>(query).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${String(value)}`,
    );
    const path =
      (request.routeOptions.url ?? '').replace(':name', nameOf(request)) +
      (given.length > 0 ? `?${given.join('&')}` : '');
    const signal = query.follow ? this.streams.track(reply.raw) : undefined;
    await this.relay.pass(request.raw, reply.hijack().raw, {
      peer: 'pool manager',
      path,
      requestId: request.id,
      timeoutMs: TIMEOUT_MS,
      signal,
    });
  }
}
