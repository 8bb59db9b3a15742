import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { messageOf, PlatformError } from '../../../api/errors.js';
import type { Log } from '../logging/log.js';
import { sendProblem } from './problem.js';

/** Gives every failure on a control port the platform's one error shape. */
@Catch()
export class ProblemFilter implements ExceptionFilter {
  constructor(private readonly log: Log) {}

  catch(exception: unknown, host: ArgumentsHost): void {
    this.answer(exception, host.switchToHttp().getResponse<FastifyReply>());
  }

  answer(exception: unknown, reply: FastifyReply): void {
    const requestId = reply.request.id;
    const error = toPlatformError(exception);
    if (error.code === 'internal_error' && !reply.raw.destroyed) {
      this.log.error({ err: exception, requestId }, `${reply.request.method} ${reply.request.url} failed`);
    }
    // A refused upload is not read to its end just to keep the connection.
    if (error.code === 'payload_too_large') reply.raw.shouldKeepAlive = false;
    sendProblem(reply.hijack().raw, error, requestId);
  }
}

export function toPlatformError(exception: unknown): PlatformError {
  if (exception instanceof PlatformError) return exception;
  const status =
    exception instanceof HttpException
      ? exception.getStatus()
      : (exception as { statusCode?: number } | undefined)?.statusCode;
  const message = messageOf(exception);
  if (status === 404) return new PlatformError('not_found', message);
  if (status === 413) return new PlatformError('payload_too_large', message);
  if (status !== undefined && status >= 400 && status < 500) return new PlatformError('invalid_argument', message);
  return new PlatformError(
    'internal_error',
    "An unexpected error occurred. The server's log has it under this request id.",
  );
}
