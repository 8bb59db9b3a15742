import { Agent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import { WebSocket } from 'ws';
import { type LookupRequest, type LookupResult, POOL_PATH, type TrialRequest } from '../protocol/pool.js';
import { reachingReplicas } from './connect.js';
import { type Credential, type RequestOptions, HttpClient } from './http-client.js';
import type { Replicas } from './replicas.js';

export class PoolManagerClient extends HttpClient {
  constructor(url: string, credential?: Credential, replicas?: Replicas) {
    super('pool manager', url, credential, replicas);
  }

  lookup(json: LookupRequest, options: RequestOptions = {}): Promise<LookupResult> {
    return this.json(POOL_PATH.lookup, { ...options, method: 'POST', json, repeatable: true });
  }

  trial(json: TrialRequest, options: RequestOptions): Promise<void> {
    return this.done(POOL_PATH.trial, { ...options, method: 'POST', json });
  }

  /** Has an instance drained, and tells whether it has ended by now. */
  async endInstance(instance: string): Promise<boolean> {
    return (await this.json<{ ended: boolean }>(POOL_PATH.endInstance, { method: 'POST', json: { instance } })).ended;
  }

  /** Returns a router's stream while it is still connecting. */
  openStream(handshakeTimeout: number): WebSocket {
    const url = this.url.replace(/^http/, 'ws') + POOL_PATH.stream;
    const secure = url.startsWith('wss:');
    const agent = reachingReplicas(secure ? new HttpsAgent() : new Agent(), secure);
    return new WebSocket(url, { agent, headers: this.authorization, handshakeTimeout, perMessageDeflate: false });
  }
}
