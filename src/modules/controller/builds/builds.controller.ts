import { Body, Controller, Get, HttpCode, Post, Put, Query, Res, StreamableFile } from '@nestjs/common';
import { ApiExcludeEndpoint, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import {
  type BuildResult,
  FILE_OUTPUT_TYPE,
  INTERNAL_PATH,
  type PendingVersion,
} from '../../../api/protocol/internal.js';
import type { LogLine } from '../../../api/protocol/observations.js';
import type { Ticket } from '../../../api/protocol/ticket.js';
import { DEFAULT_NAMESPACE, type ResourceId } from '../../../api/resources/identity.js';
import { Field, IgnoresUnknownFields } from '../../../api/validation/field.js';
import { resourceName, versionUid } from '../../../api/validation/names.js';
import { anyObject, anyText, listOf, oneOf } from '../../../api/validation/rules.js';
import { Caller, Requires } from '../../platform/auth/access.guard.js';
import type { InstancePrincipal } from '../../platform/auth/principal.js';
import { Id } from '../../platform/http/resource-id.js';
import { Tickets } from '../auth/tickets.js';
import { Word } from '../crud/queries.js';
import { BodyStream, ContentType } from '../http/arguments.js';
import { Follow, LOG_LINES } from '../observations/observation-schemas.js';
import { Documented, EXAMPLE_FUNCTION } from '../openapi/operation.js';
import { BuildCaches } from './build-caches.js';
import { BuildLogs } from './build-logs.js';
import { BuildsService } from './builds.service.js';

@IgnoresUnknownFields
class BuildReport implements BuildResult {
  @Field(resourceName, "The function's namespace.") namespace = DEFAULT_NAMESPACE;
  @Field(resourceName, 'The function.') name!: string;
  @Field(versionUid, 'The version.') uid!: string;
  @Field(oneOf(['build', 'verify']), 'The step that has ended.') step!: BuildResult['step'];
  @Field(anyText, 'Why it failed.', { optional: true }) error?: string;
  @Field(listOf(anyObject), 'What a build wrote.', { optional: true }) log?: LogLine[];
}

@IgnoresUnknownFields
class BuildLogQuery {
  @Word('The version. Without it, the newest.') uid?: string;
  @Follow follow?: boolean;
}

/** Each of a build's tickets is good for one more use, on its cache. */
const forCache = (ticket: Ticket): Ticket => ({ ...ticket, nonce: `${ticket.nonce}/cache` });

/** The pool manager runs builds. It learns of them here, and brings their results back. */
@Controller()
@ApiTags('Running functions')
export class BuildsController {
  constructor(
    private readonly builds: BuildsService,
    private readonly logs: BuildLogs,
    private readonly caches: BuildCaches,
    private readonly tickets: Tickets,
  ) {}

  @Get('v1/functions/:name/build-logs')
  @Requires('function:read', 'by-handler')
  @Documented({
    id: 'getBuildLogs',
    summary: "Read the log of a version's build",
    name: EXAMPLE_FUNCTION,
    description:
      'It is kept as long as the version is. Its last line says what the load pack holds, or why there is none. ' +
      'It is empty for a version that needed neither. A viewer gets only a note, since a compiler quotes code.',
    answer: LOG_LINES,
    errors: ['not_found', 'unavailable'],
  })
  log(
    @Id('function') id: ResourceId,
    @Query() { uid, follow = false }: BuildLogQuery,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    return this.logs.send(id, uid, follow, reply);
  }

  @Get(INTERNAL_PATH.pending)
  @Requires('platform:internal')
  @ApiExcludeEndpoint()
  pending(): Promise<PendingVersion[]> {
    return this.builds.pending();
  }

  @Post(INTERNAL_PATH.buildResult)
  @HttpCode(204)
  @Requires('platform:internal')
  @ApiExcludeEndpoint()
  report(@Body() result: BuildReport): Promise<void> {
    return this.builds.report(result);
  }

  /** A function without a cache gets an empty answer. */
  @Get(INTERNAL_PATH.buildCache)
  @Requires('build:fetch')
  @ApiExcludeEndpoint()
  async cache(@Caller() { ticket }: InstancePrincipal): Promise<StreamableFile> {
    const content = await this.tickets.spend(forCache(ticket), () => this.caches.open(ticket));
    return content ? new StreamableFile(content) : new StreamableFile(Buffer.alloc(0));
  }

  @Put(INTERNAL_PATH.buildCache)
  @HttpCode(204)
  @Requires('build:upload')
  @ApiExcludeEndpoint()
  replaceCache(@Caller() { ticket }: InstancePrincipal, @BodyStream content: AsyncIterable<Uint8Array>): Promise<void> {
    return this.tickets.spend(forCache(ticket), () => this.caches.replace(ticket, content));
  }

  @Put(INTERNAL_PATH.buildOutput)
  @HttpCode(204)
  @Requires('build:upload')
  @ApiExcludeEndpoint()
  receiveOutput(
    @Caller() { ticket }: InstancePrincipal,
    @BodyStream content: AsyncIterable<Uint8Array>,
    @ContentType type: string | undefined,
  ): Promise<void> {
    return this.tickets.spend(ticket, () => this.builds.receiveOutput(ticket, content, type === FILE_OUTPUT_TYPE));
  }
}
