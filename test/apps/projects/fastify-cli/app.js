const autoload = require('@fastify/autoload');
const path = require('node:path');

module.exports = async function (fastify, opts) {
  for (const folder of ['plugins', 'routes']) {
    fastify.register(autoload, { dir: path.join(__dirname, folder), options: opts });
  }
};
