import { Daemon, freePorts, makeTempFolder, removeFolder } from './processes.mjs';
import { eventually } from './wait.mjs';

/** A real etcd on loopback. After `stop()`, `start()` brings it back with its data. */
export class Etcd extends Daemon {
  static async create(extraArgs = []) {
    const [url, peerUrl] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
    const folder = makeTempFolder();
    const etcd = new Etcd('etcd', [
      ...['--data-dir', folder, '--logger', 'zap', '--listen-client-urls', url, '--advertise-client-urls', url],
      ...['--listen-peer-urls', peerUrl, '--initial-advertise-peer-urls', peerUrl],
      ...['--initial-cluster', `default=${peerUrl}`, ...extraArgs],
    ]);
    return Object.assign(etcd, { url, folder }).start();
  }

  async start() {
    this.spawn();
    await eventually(async () => (await (await fetch(`${this.url}/health`)).json()).health === 'true');
    return this;
  }

  async destroy() {
    await this.stop('SIGKILL');
    removeFolder(this.folder);
  }
}
