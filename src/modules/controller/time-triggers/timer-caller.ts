import { Injectable } from '@nestjs/common';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dispatcher } from 'undici';
import { messageOf, type Problem } from '../../../api/errors.js';
import { HEADER } from '../../../api/headers.js';
import { inNamespaceOf } from '../../../api/resources/identity.js';
import type { View } from '../../../api/resources/kinds.js';
import type { TimerRun } from '../../../api/resources/time-trigger.js';
import { InvocationService } from '../invocation/invocation.service.js';
import { Peers } from '../peers/peers.js';

const MAX_ERROR_LENGTH = 300;
const END_POLL_MS = 250;
/** After these errors, the function's code may be running on. */
const UNFINISHED = ['function_timeout', 'function_crashed'];

type Result = Pick<TimerRun, 'outcome' | 'status' | 'error'>;

const failure = (error: unknown): Result => ({ outcome: 'failed', error: messageOf(error).slice(0, MAX_ERROR_LENGTH) });

/** Makes a timer's call through a router, once. */
@Injectable()
export class TimerCaller {
  constructor(
    private readonly invocations: InvocationService,
    private readonly peers: Peers,
  ) {}

  /** This never rejects. The time limit covers the whole answer, so an endless one cannot block the timer for ever. */
  async call({ metadata, function: target, body }: View<'timetrigger'>, requestId: string): Promise<Result> {
    try {
      const {
        path,
        headers,
        timeLimitMs: limitMs,
      } = await this.invocations.prepare(inNamespaceOf(metadata, target), '/');
      const response = await this.peers.router.raw(path, {
        method: 'POST',
        headers: {
          [HEADER.timerName]: metadata.name,
          [HEADER.requestId]: requestId,
          ...headers,
          ...(body && { 'content-type': isJson(body) ? 'application/json' : 'text/plain; charset=utf-8' }),
        },
        body,
        timeoutMs: 0,
        signal: AbortSignal.timeout(Math.ceil(limitMs)),
      });
      const { [HEADER.instance]: instance, [HEADER.error]: code } = response.headers;
      const result = await this.resultOf(response).catch(failure);
      const isOver = result.status !== undefined && !UNFINISHED.includes(String(code));
      if (!isOver && typeof instance === 'string') await this.end(instance, limitMs);
      return result;
    } catch (error) {
      return failure(error);
    }
  }

  /** A run lasts until its code has surely ended. A drain gives calls their time limit, and then other work. */
  private async end(instance: string, limitMs: number): Promise<void> {
    const deadline = performance.now() + 2 * limitMs;
    while (performance.now() < deadline && !(await this.peers.poolManager.endInstance(instance).catch(() => false))) {
      await sleep(END_POLL_MS);
    }
  }

  private async resultOf(response: Dispatcher.ResponseData): Promise<Result> {
    const { statusCode: status, headers, body } = response;
    if (headers[HEADER.error] !== undefined) {
      const { detail } = await this.peers.router.read<Problem>(response);
      return { outcome: 'failed', status, error: detail.slice(0, MAX_ERROR_LENGTH) };
    }
    // It is read to its end, since hanging up would abort the function.
    await finished(body.resume());
    return status < 400
      ? { outcome: 'succeeded', status }
      : { outcome: 'failed', status, error: `The function answered ${status}.` };
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
