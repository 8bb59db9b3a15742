import { afterAll, beforeAll } from '@jest/globals';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { signTicket } from '../../../src/api/protocol/ticket.js';
import { ticketKey } from '../../../src/modules/platform/auth/role-keys.js';
import { Bundle } from '../../support/bundle.mjs';
import { Platform, send, type Target } from '../../support/platform.js';
import { freePorts, makeTempFolder, removeFolder } from '../../support/processes.mjs';

/** A controller with no other role, so that a test can play the pool manager's part. */
export class LoneController extends Platform {
  bundle: any;
  dataDir = '';

  constructor() {
    super({ backend: 'process', split: false } as Target);
  }

  /** Makes the process without starting it. The other roles' ports are ones that nothing listens on. */
  async prepare(flags: Record<string, unknown> = {}, env = {}) {
    const [port, poolmgr, admin] = await freePorts(3);
    this.dataDir = (flags['data-dir'] as string) ?? makeTempFolder();
    this.target.controllerUrl = `http://127.0.0.1:${port}`;
    const ports = { 'controller-port': port, 'poolmgr-port': poolmgr, 'router-admin-port': admin };
    this.bundle = new Bundle(['controller'], { ...ports, 'data-dir': this.dataDir, ...flags }, env);
    return this;
  }

  async destroy() {
    if (this.bundle?.running) await this.bundle.stop('SIGKILL');
    if (this.dataDir) removeFolder(this.dataDir);
  }

  /** The ids of the code files. */
  blobs(): string[] {
    return readdirSync(path.join(this.dataDir, 'files')).filter((name) => /[0-9a-f-]{36}$/.test(name));
  }

  ticket({ name, uid }: { name: string; uid: string }, purpose: any, more = {}) {
    return signTicket(
      { name, uid, purpose, instance: 'one', expires: Date.now() + 60_000, ...more },
      ticketKey(this.target as any),
    );
  }

  async redeem(ticket: string, instance = 'one') {
    const reply = await send(`${this.target.controllerUrl}/internal/redeem`, { json: { ticket, instance } });
    const end = reply.bytes.indexOf('\n');
    const manifest = reply.status === 200 ? JSON.parse(reply.bytes.subarray(0, end).toString()) : undefined;
    return { ...reply, manifest, content: reply.bytes.subarray(end + 1) };
  }
}

export function useLoneController(flags: Record<string, unknown> = {}): LoneController {
  const controller = new LoneController();
  beforeAll(async () => void (await (await controller.prepare(flags)).bundle.start()));
  afterAll(() => controller.destroy());
  return controller;
}
