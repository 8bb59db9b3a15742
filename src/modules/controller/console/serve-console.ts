import fastifyStatic from '@fastify/static';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { packageFile } from '../../../api/package.js';
import { contentPolicy } from './content-policy.js';

/** Serves the built web console at /console. */
export function serveConsole(app: NestFastifyApplication, issuer: string | undefined): void {
  const policy = contentPolicy(issuer);
  void app
    .getHttpAdapter()
    .getInstance()
    .register(async (scope) => {
      scope.addHook('onRequest', async (_request, reply) => {
        reply.headers({ 'content-security-policy': await policy(), 'x-content-type-options': 'nosniff' });
      });
      // The redirect is relative, so that it also holds behind a proxy that serves the controller below a path.
      scope.get('/console', ({ url }, reply) => reply.redirect(`console/${url.replace(/^[^?]*/, '')}`));
      const root = packageFile('dist/console');
      await scope.register(fastifyStatic, { root, prefix: '/console/', decorateReply: false });
    });
}
