import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { randomBytes } from 'node:crypto';
import { request } from 'undici';
import { startInstallation } from './bundle.mjs';
import { eventually } from './wait.mjs';

export interface Target {
  controllerUrl: string;
  routerUrl: string;
  poolmgrUrl: string;
  /** With several routers, reaches any one of them. */
  routerAdminUrl: string;
  token?: string;
  backend: 'process' | 'kubernetes';
  /** Whether the roles run apart, so that a write takes a moment to reach the router. */
  split: boolean;
}

export interface Reply {
  status: number;
  headers: Record<string, any>;
  bytes: Buffer;
  text: string;
  /** Undefined unless the body is JSON. */
  json: any;
}

export interface Request {
  method?: string;
  headers?: Record<string, string | string[]>;
  body?: any;
  json?: unknown;
  signal?: AbortSignal;
}

export const uniqueName = (stem = 'fn') => `${stem}-${randomBytes(4).toString('hex')}`;

export async function send(url: string, { json, ...options }: Request = {}): Promise<Reply> {
  if (json !== undefined) {
    options = {
      ...options,
      body: JSON.stringify(json),
      headers: { 'content-type': 'application/json', ...options.headers },
    };
  }
  const { statusCode, headers, body } = await request(url, { method: options.body ? 'POST' : 'GET', ...options });
  const bytes = Buffer.from(await body.arrayBuffer());
  const text = bytes.toString();
  const isJson = /[/+]json\b/.test(String(headers['content-type'])) && text !== '';
  return { status: statusCode, headers, bytes, text, json: isJson ? JSON.parse(text) : undefined };
}

/** Asserts that a reply is the platform's own error, in the contract's shape. */
export function expectProblem(reply: Reply, status: number, code: string) {
  expect({ status: reply.status, body: reply.json ?? reply.text }).toMatchObject({
    status,
    body: { status, code, title: expect.any(String), detail: expect.any(String), requestId: expect.any(String) },
  });
  expect(reply.headers['x-fission-error']).toBe(code);
  expect(reply.headers['content-type']).toMatch(/^application\/problem\+json/);
}

/** An installation as its users see it: base URLs and a token. */
export class Platform {
  private created: string[] = [];
  /** Only for one that `usePrivatePlatform` started. */
  installation: any;

  constructor(public target: Target) {}

  get authorization(): Record<string, string> {
    return this.target.token ? { authorization: `Bearer ${this.target.token}` } : {};
  }

  /** A request to the controller. What a POST creates is deleted by `cleanUp`. */
  async api(method: string, path: string, json?: unknown, options: Request = {}): Promise<Reply> {
    const headers = { ...this.authorization, ...options.headers };
    const reply = await send(this.target.controllerUrl + path, { ...options, method, json, headers });
    if (reply.status === 201 && reply.json?.name) this.adopt(`${path.split('?')[0]}/${reply.json.name}`);
    return reply;
  }

  /** Has `cleanUp` delete a resource that was made some other way. */
  adopt(path: string) {
    this.created.push(path);
  }

  /** A write that must succeed. Resolves with its answer once the router has it. */
  async write(method: string, path: string, json?: unknown): Promise<any> {
    const reply = await this.api(method, path, json);
    if (reply.status >= 300) throw new Error(`${method} ${path} answered ${reply.status}: ${reply.text}`);
    await this.settle(reply);
    return reply.json;
  }

  /** Waits for a write to reach the router. In one process there is nothing to wait for, and tests rely on that. */
  async settle(reply: Reply) {
    if (!this.target.split) return;
    const json = { revision: reply.headers['x-fission-revision'] };
    for (const url of [this.target.routerAdminUrl, this.target.poolmgrUrl]) {
      await eventually(
        async () => (await send(`${url}/internal/sync`, { json, headers: this.authorization })).status === 204,
      );
    }
  }

  /** Creates a function from source text or an archive's bytes. */
  async createFunction(code: string | Buffer, fields: object = {}, query = ''): Promise<{ name: string; uid: string }> {
    return this.write('POST', `/v1/functions${query}`, {
      metadata: { name: uniqueName() },
      environment: { name: 'node' },
      code: Buffer.from(code).toString('base64'),
      ...fields,
    });
  }

  async createRoute(urlpattern: string, name: string, fields: object = {}): Promise<{ name: string; uid: string }> {
    const trigger = { metadata: { name: uniqueName('route') }, urlpattern, function: { name }, ...fields };
    return this.write('POST', '/v1/triggers/http', trigger);
  }

  /** Creates a function that serves `path` and everything below it. */
  async deploy(code: string | Buffer, fields: object = {}, triggerFields: object = {}) {
    const { name, uid } = await this.createFunction(code, fields);
    const trigger = await this.createRoute(`/${name}/*`, name, triggerFields);
    return { name, uid, path: `/${name}`, trigger: trigger.name };
  }

  /** A request to the public port. */
  call(path: string, options: Request = {}): Promise<Reply> {
    return send(this.target.routerUrl + path, options);
  }

  async instances(name: string): Promise<any[]> {
    const reply = await this.api('GET', `/v1/functions/${name}/instances`);
    expect(reply.status).toBe(200);
    return reply.json;
  }

  async cleanUp() {
    for (const path of this.created.splice(0).reverse()) {
      await this.api('DELETE', path.startsWith('/v1/functions/') ? `${path}?cascade=true` : path);
    }
  }
}

/** The installation that the test runner started, which other test files use at the same time. */
export function useSharedPlatform(): Platform {
  if (!process.env.FISSION_TEST_TARGET) throw new Error('Run this tier through scripts/test.mjs.');
  const platform = new Platform(JSON.parse(process.env.FISSION_TEST_TARGET));
  afterEach(() => platform.cleanUp());
  return platform;
}

/** An installation of this suite's own, for tests that set flags or stop processes. */
export function usePrivatePlatform(options: { split?: boolean; flags?: object; env?: object } = {}): Platform {
  const platform = new Platform(undefined as never);
  beforeAll(async () => {
    platform.installation = await startInstallation(options);
    platform.target = platform.installation.target;
  });
  afterAll(() => platform.installation?.destroy());
  return platform;
}
