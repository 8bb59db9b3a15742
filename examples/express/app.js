const express = require('express');
const path = require('node:path');
const products = require('./routes/products');

const app = express();
app.use(express.static(path.join(__dirname, 'public')));
app.use('/products', products);
app.use((request, response) => response.status(404).json({ error: `There is nothing at ${request.path}.` }));

module.exports = app;
