import { S3 } from '@aws-sdk/client-s3';
import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { Daemon, freePorts, makeTempFolder, removeFolder } from './processes.mjs';
import { eventually } from './wait.mjs';

const BUCKET = 'fission';
const KEYS = { accessKeyId: 'test-access-key', secretAccessKey: 'test-secret-key' };
const PORT_FLAGS = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`-${part}.port`, `-${part}.port.grpc`]);

/**
 * A real S3 server (SeaweedFS, the program `weed`) with one bucket. Pass `bucketUrl` as `--s3-url`, with `env` among
 * the variables. After `stop()`, `start()` brings it back with its data.
 */
export class Seaweed extends Daemon {
  env = { AWS_ACCESS_KEY_ID: KEYS.accessKeyId, AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey };

  static async create(host = '127.0.0.1') {
    const ports = await freePorts(PORT_FLAGS.length);
    const folder = makeTempFolder();
    const config = path.join(folder, 's3.json');
    const credentials = [{ accessKey: KEYS.accessKeyId, secretKey: KEYS.secretAccessKey }];
    writeFileSync(config, JSON.stringify({ identities: [{ name: 'test', credentials, actions: ['Admin'] }] }));
    const args = [
      ...['server', '-s3', `-dir=${folder}`, `-ip=${host}`, `-ip.bind=${host}`, `-s3.config=${config}`],
      ...PORT_FLAGS.map((flag, index) => `${flag}=${ports[index]}`),
      ...['-s3.port.iceberg=0', '-master.telemetry=false', '-master.volumeSizeLimitMB=256', '-volume.max=32'],
      ...['-volume.preStopSeconds=0', '-volume.minFreeSpace=0', '-master.peers=none'],
    ];
    const url = `http://${host}:${ports[0]}`;
    const client = new S3({ endpoint: url, region: 'us-east-1', forcePathStyle: true, credentials: { ...KEYS } });
    // One volume is enough, and making the usual seven holds up writes.
    const env = { ...process.env, WEED_MASTER_VOLUME_GROWTH_COPY_1: '1' };
    const seaweed = new Seaweed('weed', args, { cwd: folder, env });
    Object.assign(seaweed, { folder, ports, client, bucket: BUCKET, bucketUrl: `${url}/${BUCKET}` });
    return seaweed.start().catch(async (error) => {
      await seaweed.destroy();
      throw new Error(`SeaweedFS did not get ready:\n${seaweed.output}`, { cause: error });
    });
  }

  /** Takes about 16 s: once its first write has made a volume, it holds further ones until it has warmed up. */
  async start() {
    this.spawn();
    const probe = { Bucket: BUCKET, Key: 'ready' };
    await eventually(
      async () => {
        await this.client.headBucket(probe).catch(() => this.client.createBucket(probe));
        const write = () =>
          this.client.putObject({ ...probe, Body: Buffer.alloc(4096) }, { abortSignal: AbortSignal.timeout(2000) });
        await write().then(write);
        await this.client.deleteObject(probe);
      },
      { intervalMs: 200 },
    );
    return this;
  }

  async destroy() {
    this.client.destroy();
    await this.stop('SIGKILL');
    removeFolder(this.folder);
    // It puts a socket for each port in /tmp, whatever it is told.
    for (const [index, flag] of PORT_FLAGS.entries()) {
      const name = flag.replace('.port', '').replace('.', '-');
      rmSync(`/tmp/seaweedfs${name}-${this.ports[index]}.sock`, { force: true });
    }
  }
}
