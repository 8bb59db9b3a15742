const { Router } = require('express');

const PRODUCTS = [
  { id: 'tea', name: 'Green tea', cents: 450 },
  { id: 'mug', name: 'Stoneware mug', cents: 1200 },
];

const router = Router();

router.get('/', (request, response) => {
  const maxCents = Number(request.query.maxCents ?? Infinity);
  if (Number.isNaN(maxCents)) response.status(400).json({ error: 'maxCents must be a number.' });
  else response.json(PRODUCTS.filter(({ cents }) => cents <= maxCents));
});

router.get('/:id', (request, response, next) => {
  const product = PRODUCTS.find(({ id }) => id === request.params.id);
  if (product) response.json(product);
  else next();
});

module.exports = router;
