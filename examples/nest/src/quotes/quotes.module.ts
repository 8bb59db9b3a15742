import { Module } from '@nestjs/common';
import { PricesService } from './prices.service';
import { QuotesController } from './quotes.controller';

@Module({ controllers: [QuotesController], providers: [PricesService] })
export class QuotesModule {}
