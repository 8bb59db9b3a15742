import { Get, HttpCode, Post, Req } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { TimerRun, TimeTrigger } from '../../../api/resources/time-trigger.js';
import { Collection, CrudController } from '../crud/crud-controller.js';
import type { CrudDescription } from '../crud/crud-operations.js';
import { ApiName, nameOf, refuseUnknownParameters } from '../http/parameters.js';
import { Documented } from '../openapi/operation.js';
import { KEPT_RUNS } from './run-log.js';
import { TimeTriggerStore } from './time-trigger-store.js';
import { MANUAL_WAIT_SECONDS, TimerRuns } from './timer-runs.js';

const EXAMPLE = 'morning';

const TIME_TRIGGERS: CrudDescription<'timetrigger'> = {
  kind: 'timetrigger',
  type: TimeTrigger,
  nouns: ['time trigger', 'time triggers'],
  examples: {
    create: {
      metadata: { name: EXAMPLE },
      cron: '30 8 * * mon-fri',
      timezone: 'Europe/Paris',
      function: { name: 'greet' },
    },
    patch: { suspended: true },
  },
};

@Collection(TIME_TRIGGERS)
export class TimeTriggersController extends CrudController(TIME_TRIGGERS) {
  constructor(
    protected readonly store: TimeTriggerStore,
    private readonly runs: TimerRuns,
  ) {
    super();
  }

  @Post(':name/run')
  @HttpCode(200)
  @Documented(
    {
      id: 'runTimeTrigger',
      summary: 'Fire the time trigger now',
      description: 'It works on a suspended one too, and heeds `allowOverlap`.',
      answer: { type: TimerRun, description: `The result, or after ${MANUAL_WAIT_SECONDS} s the run as it goes on.` },
      errors: ['not_found', 'too_many_requests'],
    },
    ApiName(EXAMPLE),
  )
  run(@Req() request: FastifyRequest): Promise<TimerRun> {
    refuseUnknownParameters(request);
    return this.runs.fireNow(nameOf(request));
  }

  @Get(':name/runs')
  @Documented(
    {
      id: 'listTimeTriggerRuns',
      summary: 'List the last runs of the time trigger',
      answer: { type: [TimerRun], description: `The last ${KEPT_RUNS}, newest first, and any that still go on.` },
      errors: ['not_found'],
    },
    ApiName(EXAMPLE),
  )
  listRuns(@Req() request: FastifyRequest): Promise<TimerRun[]> {
    return this.runs.list(nameOf(request));
  }
}
