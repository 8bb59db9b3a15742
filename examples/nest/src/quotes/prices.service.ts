import { Injectable, NotFoundException } from '@nestjs/common';

const CENTS = new Map([
  ['tea', 450],
  ['mug', 1200],
]);
const BULK_QUANTITY = 10;
const BULK_FACTOR = 0.9;

@Injectable()
export class PricesService {
  totalCents(product: string, quantity: number): number {
    const price = CENTS.get(product);
    if (price === undefined) throw new NotFoundException(`There is no product "${product}".`);
    return Math.round(price * quantity * (quantity >= BULK_QUANTITY ? BULK_FACTOR : 1));
  }
}
