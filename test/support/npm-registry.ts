import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { makeTarGz } from './archives.js';

export const SCOPE = '@acme';

/** A private registry on loopback for the packages of one scope. It answers only those who have its token. */
export class NpmRegistry {
  readonly token = `secret-${crypto.randomUUID()}`;
  /** These are the paths that have been asked for. */
  readonly requests: string[] = [];
  private readonly packages = new Map<string, Record<string, object>>();
  private readonly tarballs = new Map<string, Buffer>();
  private readonly server = createServer((request, response) => {
    const wanted = decodeURIComponent(request.url!).slice(1);
    this.requests.push(wanted);
    const body = this.tarballs.get(wanted) ?? this.describe(wanted);
    const status = request.headers.authorization !== `Bearer ${this.token}` ? 401 : body ? 200 : 404;
    response.writeHead(status, { 'content-type': 'application/json' }).end(status === 200 ? body : '{}');
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  private get host() {
    return `127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  get url() {
    return `http://${this.host}`;
  }

  /** This is the set-up that the docs show. */
  npmrc(token = '${NPM_TOKEN}') {
    return `${SCOPE}:registry=${this.url}/\n//${this.host}/:_authToken=${token}\n`;
  }

  publish(shortName: string, version: string, fields: object, files: Record<string, string>) {
    const manifest = { name: `${SCOPE}/${shortName}`, version, ...fields };
    // Package managers keep what they download, so no two runs may have the same tarball.
    const all = { ...files, 'package.json': JSON.stringify(manifest), run: this.url };
    const bytes = makeTarGz(Object.entries(all).map(([name, text]) => [`package/${name}`, text]));
    const file = `${manifest.name}/-/${shortName}-${version}.tgz`;
    this.tarballs.set(file, bytes);
    const integrity = `sha512-${hash('sha512', bytes, 'base64')}`;
    const dist = { tarball: `${this.url}/${file}`, integrity, shasum: hash('sha1', bytes) };
    this.packages.set(manifest.name, { ...this.packages.get(manifest.name), [version]: { ...manifest, dist } });
  }

  private describe(name: string) {
    const versions = this.packages.get(name);
    if (!versions) return undefined;
    // Some package managers hold back a version that is only hours old.
    const time = Object.fromEntries(['modified', ...Object.keys(versions)].map((key) => [key, '2020-01-01T00:00:00Z']));
    return JSON.stringify({ name, versions, time, 'dist-tags': { latest: Object.keys(versions).at(-1) } });
  }
}
