module.exports = require('fastify-plugin')(async (fastify) => {
  fastify.decorate('currency', 'EUR');
});
