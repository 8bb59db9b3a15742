module.exports = async function (fastify) {
  fastify.post('/', async (request) => ({ ...request.body, currency: fastify.currency, logs: fastify.log.level }));
};
