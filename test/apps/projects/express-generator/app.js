const express = require('express');
const path = require('path');

const app = express();
app.use(express.json());
app.use(express.static(path.join(__dirname, 'public')));
app.use('/products', require('./routes/products'));
app.get('/', (req, res) => res.send(app.get('startedBy')));

module.exports = app;
