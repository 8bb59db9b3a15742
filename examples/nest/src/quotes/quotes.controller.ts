import { BadRequestException, Body, Controller, ParseIntPipe, Post } from '@nestjs/common';
import { PricesService } from './prices.service';

@Controller('quotes')
export class QuotesController {
  constructor(private readonly prices: PricesService) {}

  @Post()
  quote(@Body('product') product: string, @Body('quantity', ParseIntPipe) quantity: number) {
    if (quantity < 1) throw new BadRequestException('The quantity must be at least 1.');
    return { product, quantity, totalCents: this.prices.totalCents(product, quantity) };
  }
}
