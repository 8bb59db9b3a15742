import { Injectable } from '@nestjs/common';
import { Readable } from 'node:stream';
import { PlatformError } from '../../../api/errors.js';
import type { CodeManifest, Redemption } from '../../../api/protocol/internal.js';
import type { VersionRef } from '../../../api/protocol/pool.js';
import type { Ticket } from '../../../api/protocol/ticket.js';
import { DEFAULT_NAMESPACE, idOf, keyOf } from '../../../api/resources/identity.js';
import { buildVariables, type FunctionVersion } from '../functions/function-version.js';
import { KEY } from '../../storage/layout.js';
import { Records } from '../../storage/records/records.js';
import { notFound } from '../../storage/resources/resource-change.js';
import { ResourceStore } from '../../storage/resources/resource-store.js';
import { SecretStore } from '../secrets/secret-store.js';
import { SecretTrials } from '../secrets/secret-trials.js';
import { Uploads } from '../uploads/uploads.js';
import { isSmallFile } from '../functions/version-pack.js';
import { Tickets } from '../auth/tickets.js';

/** Hands out what a ticket is good for. A cold call waits for this: one read of the version, then its secrets and its file. */
@Injectable()
export class DeliveryService {
  constructor(
    private readonly records: Records,
    private readonly resources: ResourceStore,
    private readonly secrets: SecretStore,
    private readonly trials: SecretTrials,
    private readonly uploads: Uploads,
    private readonly tickets: Tickets,
  ) {}

  /** Returns the manifest as one line of JSON. The code follows it, unless the manifest has a grant. */
  async redeem(redemption: Redemption): Promise<{ content: Readable | Buffer; length: number }> {
    const { instance, takesGrant = false } = redemption;
    const ticket = this.tickets.verify(redemption.ticket);
    if (!['run', 'build'].includes(ticket.purpose) || ticket.instance !== instance) {
      throw new PlatformError('unauthorized', 'The ticket is for another instance or purpose.');
    }
    const grant = takesGrant ? this.tickets.grant(redemption.ticket) : undefined;
    const { manifest, content } = await this.tickets.spend(ticket, () => this.collect(ticket, grant));
    const line = Buffer.from(`${JSON.stringify(manifest)}\n`);
    if (content instanceof Readable) {
      content.unshift(line);
      return { content, length: line.length + manifest.size };
    }
    const whole = content ? Buffer.concat([line, content]) : line;
    return { content: whole, length: whole.length };
  }

  private async collect(
    ticket: Ticket,
    grant: string | undefined,
  ): Promise<{ manifest: CodeManifest; content?: Readable | Buffer }> {
    const { uid, purpose } = ticket;
    const { namespace, name } = idOf(ticket);
    const version = await this.version(ticket);
    const { resource, data } = version;
    const toRun = purpose === 'run';
    if (toRun && data.builtWith && !data.output) {
      throw resource.error === undefined
        ? new PlatformError('function_not_ready', `Version ${uid} of "${name}" has not been built yet.`)
        : new PlatformError('function_load_failed', resource.error);
    }

    const { builder } = data.builtWith ?? {};
    const onTrial =
      ticket.trial === undefined ? undefined : await this.trials.valuesOf(ticket.trial, namespace, resource.secrets);
    const secrets = await (toRun
      ? this.secrets.variables(namespace, resource.secrets, onTrial)
      : this.secrets.variables(DEFAULT_NAMESPACE, builder?.secrets));
    const output = toRun ? data.output : undefined;
    const { filename, entrypoint, signature, requestsPerInstance, timeoutSeconds, size, sha256 } = resource;
    const { workspace, command } = resource;
    const isUnchanged = output?.format === 'file' && output.sha256 === sha256 && data.format === 'file';
    const manifest: CodeManifest = {
      ...{ namespace, name, uid, entrypoint, signature, workspace, command, requestsPerInstance, timeoutSeconds },
      // A file that its build left as it was keeps its name.
      ...(output && !isUnchanged ? { format: 'tar.gz', ...output } : { format: data.format, size, sha256, filename }),
      ...(!data.followsStartScript && { ignoresStartScript: true }),
      loadMs: ticket.loadMs,
      limits: this.uploads.limits,
      env: { ...secrets, ...(toRun ? resource.env : { ...builder?.parameters, ...buildVariables(resource) }) },
    };
    if (toRun && grant !== undefined && !isSmallFile(version)) {
      return { manifest: { ...manifest, grant, pack: data.pack?.stored } };
    }
    const open = () => this.resources.readFile(version, output ? 'output' : 'source');
    return { manifest, content: await (isSmallFile(version) ? this.uploads.smallFiles.read(sha256, open) : open()) };
  }

  /** Opens a file that a grant is good for. */
  async open(ref: VersionRef, what: 'code' | 'pack'): Promise<Readable> {
    const version = await this.version(ref);
    const code = version.data.output ? 'output' : 'source';
    return this.resources.readFile(version, what === 'code' ? code : 'pack');
  }

  private async version(ref: VersionRef): Promise<FunctionVersion> {
    const key = keyOf('function', ref);
    const [version] = await this.records.get<[FunctionVersion]>(KEY.version(key, ref.uid));
    if (!version) throw notFound(key, ref.uid);
    return version;
  }
}
