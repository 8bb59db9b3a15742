// An orders API on Express, in CommonJS.
const express = require('express');
const jwt = require('jsonwebtoken');
const _ = require('lodash');
const { escapeLiteral } = require('pg');
const { z } = require('zod');

const SECRET = process.env.JWT_SECRET ?? 'not-a-secret';
const ORDERS = [
  { customer: 'ada', item: 'tea', cents: 450 },
  { customer: 'ada', item: 'cake', cents: 380 },
  { customer: 'alan', item: 'tea', cents: 450 },
];
const Query = z.object({ customer: z.string().min(1).max(40).default('ada') });

const app = express();
app.use(express.json());

app.get('/', (request, response) => {
  const query = Query.safeParse(request.query);
  if (!query.success) return response.status(400).json({ error: z.prettifyError(query.error) });
  const { customer } = query.data;
  const token = jwt.sign({ sub: customer }, SECRET, { expiresIn: '1h' });
  response.json({
    customer: jwt.verify(token, SECRET).sub,
    cents: _.sumBy(_.filter(ORDERS, { customer }), 'cents'),
    // The statement is shown and not sent, so that the app needs no database.
    sql: `SELECT sum(cents) FROM orders WHERE customer = ${escapeLiteral(customer)}`,
  });
});

module.exports = app;
