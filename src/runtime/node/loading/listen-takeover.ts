import type { Server } from 'node:http';
import { http, net } from '../builtins.js';
import { waitWhile } from '../server/wait.js';

type Listen = (this: Server, ...args: unknown[]) => Server;

const realListen = Reflect.get(net.Server.prototype, 'listen') as Listen;

function restore(server: Server): void {
  for (const name of ['address', 'listening', 'close']) Reflect.deleteProperty(server, name);
}

/** Node would give the callback an error, as the server has no port, and that fails the shutdown of most frameworks. */
function close(this: Server, callback?: () => void): Server {
  restore(this);
  if (typeof callback === 'function') this.once('close', callback);
  return this.close();
}

/** Stands in for the `listen` of HTTP servers, so that an app's server gets the runtime's calls and opens no port. */
export class ListenTakeover {
  /** This is the first server that was taken on PORT, or else the first of all. */
  server: Server | undefined;
  private wanted: (server: Server) => boolean = () => true;
  private isOnPort = false;
  private onTaken: (() => void) | undefined;
  private undo: (() => void)[] = [];

  constructor() {
    const take = (server: Server, args: unknown[]) =>
      (this.wanted(server) || this.repeats(server)) && this.take(server, args);
    const listen: Listen = function (...args) {
      return take(this, args) ? this : realListen.apply(this, args);
    };
    http.Server.prototype.listen = listen;
  }

  /** Tells whether the app's server has been taken. If that is to be `onPort`, any other is for metrics or the like. */
  hasServer(onPort: boolean): boolean {
    return this.server !== undefined && (this.isOnPort || !onPort || process.env['PORT'] === undefined);
  }

  /** Waits until the app's server has been taken, for as long as the app is `working` toward that. */
  async waitForServer(working: () => boolean, ms: number, onPort: boolean): Promise<void> {
    if (this.hasServer(onPort)) return;
    const deadline = Date.now() + ms;
    // Between two looks at the app's work, a cold call would wait for nothing.
    const taken = new Promise<void>((resolve) => {
      this.onTaken = () => {
        if (this.hasServer(onPort)) resolve();
      };
    });
    await Promise.race([taken, waitWhile(() => !this.hasServer(onPort) && working(), deadline)]);
  }

  /** From now on, other servers really listen. */
  limitTo(wanted: (server: Server) => boolean): void {
    this.wanted = wanted;
  }

  /** Lets the servers that were taken listen after all: they turned out not to be the function. */
  giveBack(): void {
    this.limitTo(() => false);
    this.server = undefined;
    for (const undo of this.undo.splice(0)) undo();
  }

  /** Fastify opens one more server for each further address of `localhost`. */
  private repeats(server: Server): boolean {
    return this.server?.listeners('request').some((own) => server.listeners('request').includes(own)) ?? false;
  }

  private take(server: Server, args: unknown[]): true {
    const callback = args.find((arg) => typeof arg === 'function') as (() => void) | undefined;
    if (callback) server.once('listening', callback);
    const port = Number((args[0] as { port?: unknown } | undefined)?.port ?? args[0]) || 0;
    Object.defineProperties(server, {
      address: { value: () => ({ address: '127.0.0.1', family: 'IPv4', port }), configurable: true, writable: true },
      listening: { value: true, configurable: true },
      close: { value: close, configurable: true, writable: true },
    });
    const announcement = setImmediate(() => {
      server.emit('listening');
      this.onTaken?.();
    });
    // An app may open a server for its metrics ahead of its own.
    const isOnPort = String(port) === process.env['PORT'];
    if (!this.server || (isOnPort && !this.isOnPort)) Object.assign(this, { server, isOnPort });
    this.undo.push(() => {
      clearImmediate(announcement);
      restore(server);
      realListen.apply(
        server,
        args.filter((arg) => arg !== callback),
      );
    });
    return true;
  }
}
