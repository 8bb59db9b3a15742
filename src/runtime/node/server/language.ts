import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { SpecializeRequest } from '../../../api/protocol/runtime.js';
import type { Packs } from '../pack/packs.js';
import type { Invocation } from './invocation.js';

export interface LoadedFunction {
  /** Starts a call. What it throws fails that call. */
  handle: (call: Invocation) => void;
  /** This is set while the function takes WebSocket upgrades. */
  readonly upgrade?: ((request: IncomingMessage, socket: Duplex, head: Buffer) => void) | undefined;
  /** Tells whether work goes on that the event loop does not know of. */
  isWorking?: () => boolean;
  onShutdown?: () => unknown;
  /** The function runs as a process of its own. */
  isProcess?: true;
  /** This resolves if that process has ended by itself, and the runtime then ends too. */
  ended?: Promise<void>;
}

/** A runtime adds this to the shared server. */
export interface Language {
  load(request: SpecializeRequest): Promise<LoadedFunction>;
  /** Loads at start what most functions will need. */
  preload?(): Promise<void>;
  /** These functions are loaded and called at start, so that the first real one finds its path compiled. */
  samples: string[];
  /** This loads the samples, if `load` cannot. */
  loadSample?: Language['load'];
  packs?: Packs;
  runsScripts?: true;
}
