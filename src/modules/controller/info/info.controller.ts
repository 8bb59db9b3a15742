import { Controller, Get, Inject, Res } from '@nestjs/common';
import { ApiExcludeEndpoint, ApiTags } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Field } from '../../../api/resources/schema/field.js';
import { anyText, oneOf } from '../../../api/resources/schema/rules.js';
import { packageVersion } from '../../../api/package.js';
import { CONFIG, type Config } from '../../platform/config/config.js';
import { Documented } from '../openapi/operation.js';

class Info {
  @Field(anyText, 'Of fission-ts.') version!: string;
  @Field(anyText, 'The public address of the routes.') routerUrl!: string;
  @Field(oneOf(['process', 'kubernetes']), 'What an instance is.') backend!: Config['backend'];
}

@Controller()
@ApiTags('Platform')
export class InfoController {
  private readonly about: Info;

  constructor(@Inject(CONFIG) { routerUrl, backend }: Config) {
    this.about = { version: packageVersion(), routerUrl, backend };
  }

  @Get('v1/info')
  @Documented({
    id: 'getInfo',
    summary: 'Describe the installation',
    answer: { type: Info, description: 'Its facts.' },
  })
  info(): Info {
    return this.about;
  }

  @Get()
  @ApiExcludeEndpoint()
  async home(@Res() reply: FastifyReply): Promise<void> {
    // Nest has already set 200, which Fastify would keep.
    await reply.redirect('console/', 302);
  }
}
