import { Controller, Get, Inject, Redirect } from '@nestjs/common';
import { ApiExcludeEndpoint, ApiTags } from '@nestjs/swagger';
import { Field } from '../../../api/validation/field.js';
import { anyText, oneOf } from '../../../api/validation/rules.js';
import { packageVersion } from '../../../api/package.js';
import { Public, Requires } from '../../platform/auth/access.guard.js';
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
  @Requires('installation:read', 'plain')
  @Documented({
    id: 'getInfo',
    summary: 'Describe the installation',
    answer: { type: Info, description: 'Its facts.' },
  })
  info(): Info {
    return this.about;
  }

  @Get()
  @Public()
  @Redirect()
  @ApiExcludeEndpoint()
  home(): { url: string; statusCode: number } {
    return { url: 'console/', statusCode: 302 };
  }
}
