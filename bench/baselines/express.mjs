import express from 'express';

const server = express()
  .use((request, response) => response.type('text').send('hello'))
  .listen(0, '127.0.0.1', () => console.log(server.address().port));
