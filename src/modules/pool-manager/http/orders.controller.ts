import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { POOL_PATH } from '../../../api/protocol/pool.js';
import { Incidents } from '../instances/incidents.js';
import { Trials } from '../instances/trials.js';
import { instanceId, trialRequest } from './requests.js';

/** What the controller has the pool manager do. */
@Controller()
export class OrdersController {
  constructor(
    private readonly trials: Trials,
    private readonly incidents: Incidents,
  ) {}

  @Post(POOL_PATH.trial)
  @HttpCode(204)
  trial(@Body() body: unknown): Promise<void> {
    return this.trials.run(trialRequest(body));
  }

  @Post(POOL_PATH.endInstance)
  @HttpCode(200)
  endInstance(@Body() body: unknown): { ended: boolean } {
    return { ended: this.incidents.overran(instanceId(body)) };
  }
}
