import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import type { SpecializeRequest } from '../../../api/protocol/runtime.js';
import type { Call } from './call.js';

export interface LoadedFunction {
  /** Starts a call. What it throws fails that call. */
  handle: (call: Call) => void;
  /** Set while the function takes WebSocket upgrades. */
  readonly upgrade?: ((request: IncomingMessage, socket: Duplex, head: Buffer) => void) | undefined;
  /** Waits for work that goes on after a reply. */
  finishBackground?: () => Promise<unknown>;
  onShutdown?: () => unknown;
}

/** What a runtime adds to the shared server. */
export interface Language {
  load(request: SpecializeRequest): Promise<LoadedFunction>;
  /** Functions that are loaded and called at start, so that the first real one finds its path compiled. */
  samples: string[];
}
