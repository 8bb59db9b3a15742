import { Body, Controller, HttpCode, Post } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import { type KeyAnswer, type KeyQuery, MAX_KEY_QUERIES } from '../../../api/protocol/api-keys.js';
import { INTERNAL_PATH } from '../../../api/protocol/internal.js';
import { Field, IgnoresUnknownFields } from '../../../api/validation/field.js';
import { resourceName } from '../../../api/validation/names.js';
import { listOf, object } from '../../../api/validation/rules.js';
import { Requires } from '../../platform/auth/access.guard.js';
import { ApiKeysService } from './api-keys.service.js';

@IgnoresUnknownFields
class OneQuery implements KeyQuery {
  @Field(resourceName, 'The namespace of both.') namespace!: string;
  @Field(resourceName, 'The secret that holds the keys.') secret!: string;
  @Field(resourceName, 'A route whose `auth` names it.') route!: string;
}

@IgnoresUnknownFields
class QueriesBody {
  @Field(listOf(object(OneQuery), MAX_KEY_QUERIES), 'Each is answered in its place.') queries!: KeyQuery[];
}

@Controller()
@ApiExcludeController()
export class ApiKeysController {
  constructor(private readonly service: ApiKeysService) {}

  @Post(INTERNAL_PATH.apiKeys)
  @Requires('platform:internal')
  @HttpCode(200)
  digests(@Body() { queries }: QueriesBody): Promise<KeyAnswer[]> {
    return Promise.all(queries.map((query) => this.service.answer(query)));
  }
}
