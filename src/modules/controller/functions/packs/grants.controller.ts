import { Controller, Get, Headers, HttpCode, Put, Query, Req, StreamableFile } from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { INTERNAL_PATH, type PackReport } from '../../../../api/protocol/internal.js';
import { Field } from '../../../../api/resources/schema/field.js';
import { parse } from '../../../../api/resources/schema/parse.js';
import { anyText } from '../../../../api/resources/schema/rules.js';
import { Redeemer } from '../steps/redeemer.js';
import { Tickets } from '../steps/tickets.js';
import { PackStore } from './pack-store.js';

class PackQuery implements PackReport {
  @Field(anyText, 'The checksum of the pack so far.', { optional: true }) replaces?: string;
  @Field(anyText, 'Which runtime can use it.', { optional: true }) key?: string;
  @Field(anyText, 'What it holds, or why there is none.') note!: string;
}

/** What a fetcher asks of the controller with the grant that it got for its ticket. */
@Controller()
@ApiExcludeController()
export class GrantsController {
  constructor(
    private readonly tickets: Tickets,
    private readonly redeemer: Redeemer,
    private readonly packs: PackStore,
  ) {}

  @Get(INTERNAL_PATH.code)
  async code(@Headers('authorization') authorization?: string): Promise<StreamableFile> {
    return new StreamableFile(await this.redeemer.open(this.tickets.granted(authorization), 'code'));
  }

  @Get(INTERNAL_PATH.pack)
  async pack(@Headers('authorization') authorization?: string): Promise<StreamableFile> {
    return new StreamableFile(await this.redeemer.open(this.tickets.granted(authorization), 'pack'));
  }

  @Put(INTERNAL_PATH.pack)
  @HttpCode(204)
  replacePack(@Req() { headers, raw }: FastifyRequest, @Query() query: object): Promise<void> {
    const version = this.tickets.granted(headers.authorization);
    return this.packs.replace(version, parse(PackQuery, { ...query }), raw.iterator({ destroyOnReturn: false }));
  }
}
