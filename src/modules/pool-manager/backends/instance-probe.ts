import { Injectable } from '@nestjs/common';
import { once } from 'node:events';
import { connect } from 'node:net';
import { request } from 'undici';
import type { Endpoint } from '../../../api/protocol/pool.js';
import { RUNTIME_HEADER, type RuntimeState, WRAP_UP } from '../../../api/protocol/runtime.js';

const TIMEOUT_MS = 2000;

/**
 * `listening` is all that can be learnt about a plain image, which would take a probe for a call. A `stranger` has
 * another credential: its address has been reused, or the role token has changed.
 */
export type ProbeResult = RuntimeState | 'listening' | 'silent' | 'unreachable' | 'stranger';

export const showing = (credential: string | undefined): Record<string, string> =>
  credential === undefined ? {} : { [RUNTIME_HEADER.credential]: credential };

@Injectable()
export class InstanceProbe {
  /** Tells an instance that has been asked to stop that its time is short. */
  async wrapUp(endpoint: Endpoint): Promise<void> {
    if (endpoint.native) await this.ask(endpoint, WRAP_UP);
  }

  async ask({ url, native, credential }: Endpoint, command = '1'): Promise<ProbeResult> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    try {
      if (!native) return await this.connect(new URL(url), signal);
      const { statusCode, headers, body } = await request(url, {
        headers: { ...showing(credential), [RUNTIME_HEADER.probe]: command },
        reset: true,
        signal,
      });
      if (statusCode === 200 && headers[RUNTIME_HEADER.native] === '1') return (await body.json()) as RuntimeState;
      await body.dump();
      return statusCode === 401 ? 'stranger' : 'unreachable';
    } catch {
      return signal.aborted ? 'silent' : 'unreachable';
    }
  }

  private async connect({ hostname, port }: URL, signal: AbortSignal): Promise<'listening'> {
    const socket = connect({ host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) });
    await once(socket, 'connect', { signal }).finally(() => socket.destroy());
    return 'listening';
  }
}
