import { HttpTrigger } from '../../../api/resources/http-trigger.js';
import { Collection, CrudController } from '../crud/crud-controller.js';
import type { CrudDescription } from '../crud/crud-operations.js';
import { HttpTriggerStore } from './http-trigger-store.js';

const HTTP_TRIGGERS: CrudDescription<'httptrigger'> = {
  kind: 'httptrigger',
  type: HttpTrigger,
  nouns: ['HTTP trigger', 'HTTP triggers'],
  examples: {
    create: { metadata: { name: 'greet' }, urlpattern: '/greet/{who}', methods: ['GET'], function: { name: 'greet' } },
    patch: { cors: { origins: ['https://example.com'] } },
  },
  errors: ['route_conflict'],
};

@Collection(HTTP_TRIGGERS)
export class HttpTriggersController extends CrudController(HTTP_TRIGGERS) {
  constructor(protected readonly store: HttpTriggerStore) {
    super();
  }
}
