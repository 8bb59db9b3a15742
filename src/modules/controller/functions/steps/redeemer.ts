import { Injectable } from '@nestjs/common';
import type { Readable } from 'node:stream';
import { PlatformError } from '../../../../api/errors.js';
import type { CodeManifest } from '../../../../api/protocol/internal.js';
import type { VersionRef } from '../../../../api/protocol/pool.js';
import type { Ticket } from '../../../../api/protocol/ticket.js';
import type { FunctionVersion } from '../function-version.js';
import { KEY } from '../../../storage/layout.js';
import { Records } from '../../../storage/records/records.js';
import { notFound } from '../../../storage/resources/resource-change.js';
import { ResourceStore } from '../../../storage/resources/resource-store.js';
import { SecretStore } from '../../secrets/secret-store.js';
import { SecretTrials } from '../../secrets/secret-trials.js';
import { Uploads } from '../code/uploads.js';
import { isSmallFile } from '../packs/version-pack.js';
import { Tickets } from './tickets.js';

/** What a ticket is good for. A cold call waits for this: one read of the version, then its secrets and its file. */
@Injectable()
export class Redeemer {
  constructor(
    private readonly records: Records,
    private readonly resources: ResourceStore,
    private readonly secrets: SecretStore,
    private readonly trials: SecretTrials,
    private readonly uploads: Uploads,
    private readonly tickets: Tickets,
  ) {}

  /** Without `content`, the manifest has a grant. */
  async redeem(ticket: Ticket, takesGrant: boolean): Promise<{ manifest: CodeManifest; content?: Readable | Buffer }> {
    const { name, uid, purpose } = ticket;
    const version = await this.version(ticket);
    const { resource, data } = version;
    const toRun = purpose === 'run';
    if (toRun && data.builtWith && !data.output) {
      throw resource.error === undefined
        ? new PlatformError('function_not_ready', `Version ${uid} of "${name}" has not been built yet.`)
        : new PlatformError('function_load_failed', resource.error);
    }

    const { builder } = data.builtWith ?? {};
    const onTrial = ticket.trial === undefined ? undefined : await this.trials.valuesOf(ticket.trial, resource.secrets);
    const secrets = await this.secrets.variables(toRun ? resource.secrets : builder?.secrets, onTrial);
    const output = toRun ? data.output : undefined;
    const { filename, entrypoint, signature, requestsPerInstance, timeoutSeconds, size, sha256 } = resource;
    const manifest: CodeManifest = {
      ...{ name, uid, entrypoint, signature, requestsPerInstance, timeoutSeconds },
      ...(output ? { format: 'tar.gz', ...output } : { format: data.format, size, sha256, filename }),
      limits: this.uploads.limits,
      env: { ...secrets, ...(toRun ? resource.env : builder?.parameters) },
    };
    if (toRun && takesGrant && !isSmallFile(version)) {
      return { manifest: { ...manifest, grant: this.tickets.grant(ticket), pack: data.pack?.stored } };
    }
    const open = () => this.resources.readFile(version, output ? 'output' : 'source');
    return { manifest, content: await (isSmallFile(version) ? this.uploads.smallFiles.read(sha256, open) : open()) };
  }

  /** A file that a grant is good for. */
  async open(ref: VersionRef, what: 'code' | 'pack'): Promise<Readable> {
    const version = await this.version(ref);
    const code = version.data.output ? 'output' : 'source';
    return this.resources.readFile(version, what === 'code' ? code : 'pack');
  }

  private async version({ name, uid }: VersionRef): Promise<FunctionVersion> {
    const [version] = await this.records.get<[FunctionVersion]>(KEY.version('function', name, uid));
    if (!version) throw notFound('function', name, uid);
    return version;
  }
}
