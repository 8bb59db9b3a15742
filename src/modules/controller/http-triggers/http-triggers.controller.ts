import type { FastifyRequest } from 'fastify';
import { HttpTrigger } from '../../../api/resources/http-trigger.js';
import { Collection, CrudController } from '../crud/crud-controller.js';
import type { CrudDescription } from '../crud/crud-operations.js';
import { flag } from '../http/parameters.js';
import { HttpTriggerStore, type RouteWriteOptions } from './http-trigger-store.js';

const OVERLAP = flag(
  'overlap',
  'Take a URL that another trigger has yet to leave, so that it is never unserved. Either may answer meanwhile. Default: false.',
);

const HTTP_TRIGGERS: CrudDescription<'httptrigger'> = {
  kind: 'httptrigger',
  type: HttpTrigger,
  nouns: ['HTTP trigger', 'HTTP triggers'],
  examples: {
    create: { metadata: { name: 'greet' }, urlpattern: '/greet/{who}', methods: ['GET'], function: { name: 'greet' } },
    patch: { cors: { origins: ['https://example.com'] } },
  },
  parameters: { write: [OVERLAP] },
  errors: ['route_conflict'],
};

@Collection(HTTP_TRIGGERS)
export class HttpTriggersController extends CrudController(HTTP_TRIGGERS) {
  constructor(protected readonly store: HttpTriggerStore) {
    super();
  }

  protected override optionsOf(request: FastifyRequest): RouteWriteOptions {
    return { ...super.optionsOf(request), overlap: OVERLAP.read(request) };
  }
}
