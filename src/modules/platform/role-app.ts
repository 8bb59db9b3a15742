import 'reflect-metadata';
import { type DynamicModule, Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { randomUUID } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { PlatformError } from '../../api/errors.js';
import { HEADER } from '../../api/headers.js';
import type { Config } from './config/config.js';
import { checkAccess } from './http/access.js';
import { ProblemFilter } from './http/problem.filter.js';
import { endSocketWithProblem, sendProblem } from './http/problem.js';
import { PlatformModule, type RoleContext } from './platform.module.js';

/** Each role's folder exports one of these as `role`, from `role.ts`. */
export interface RoleDefinition {
  module(config: Config): Type | DynamicModule | Promise<Type | DynamicModule>;
  /** Runs before the application is initialized. Nest's own body parsers are off; Fastify's for JSON is on. */
  configure?(app: NestFastifyApplication, config: Config): void | Promise<void>;
  /** Sees each request that passed the access check, ahead of Fastify, and returns true if it has taken it. */
  intercept?(app: NestFastifyApplication): (...args: Parameters<RequestListener>) => boolean;
}

const METHODS = ['DELETE', 'GET', 'HEAD', 'PATCH', 'POST', 'PUT'];

/** For a request that has found no handler: the error, if another method would have. */
function wrongMethod({ server, method, url }: FastifyRequest): PlatformError | undefined {
  const allow = METHODS.filter((other) => server.findRoute({ method: other, url }) as unknown).join(', ');
  if (allow === '') return undefined;
  return new PlatformError('method_not_allowed', `This path takes ${allow}, not ${method}.`, { headers: { allow } });
}

@Module({})
class RoleRoot {}

/**
 * Starts a role's Nest application on its control port. On `close()`, a role ends its open streams in
 * `beforeApplicationShutdown`; then requests finish; then it frees the rest in `onApplicationShutdown`.
 */
export async function startRole(role: RoleDefinition, context: RoleContext): Promise<NestFastifyApplication> {
  const { config, log, controlPort } = context;
  const filter = new ProblemFilter(log);
  let toFastify: RequestListener | undefined;

  class PortAdapter extends FastifyAdapter {
    override async close(): Promise<undefined> {
      await controlPort.close(config.shutdownTimeout * 1000);
      await super.close();
      return undefined;
    }
  }
  const adapter = new PortAdapter({
    serverFactory: (handler: RequestListener) => {
      toFastify = handler;
      return controlPort.server;
    },
    bodyLimit: config.maxJsonBytes,
    genReqId: () => randomUUID(),
    routerOptions: { maxParamLength: 2048 },
    frameworkErrors: (error: Error, _request: unknown, reply: FastifyReply) => filter.answer(error, reply),
    clientErrorHandler: (error, socket) => {
      endSocketWithProblem(
        socket,
        new PlatformError('invalid_argument', `Malformed request: ${error.message}`),
        randomUUID(),
      );
    },
  });

  const root = { module: RoleRoot, imports: [PlatformModule.forRole(context), await role.module(config)] };
  const app = await NestFactory.create<NestFastifyApplication>(root, adapter, {
    logger: false,
    abortOnError: false,
    bodyParser: false,
  });
  app.useGlobalFilters(filter);
  adapter.getInstance().addHook('onRequest', (request, reply, done) => {
    reply.header(HEADER.requestId, request.id);
    done(request.is404 ? wrongMethod(request) : undefined);
  });
  await role.configure?.(app, config);
  await app.init();
  await adapter.getInstance().ready();

  const intercept = role.intercept?.(app);
  controlPort.serve((request, response) => {
    try {
      checkAccess(request, config.token);
    } catch (error) {
      sendProblem(response, error as PlatformError, randomUUID());
      return;
    }
    if (!intercept?.(request, response)) toFastify?.(request, response);
  });
  return app;
}
