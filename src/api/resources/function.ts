import { FUNCTION_DEFAULTS, type Signature } from './defaults.js';
import { type NameReference, Resource } from './resource.js';

export type FunctionStatus = 'pending' | 'ready' | 'failed';

export class FunctionResource extends Resource {
  environment!: NameReference;
  code?: string;
  source?: string;
  filename?: string;
  entrypoint?: string;
  signature?: Signature;
  env: Record<string, string> = {};
  secrets: string[] = [];
  timeoutSeconds: number = FUNCTION_DEFAULTS.timeoutSeconds;
  idleSeconds: number = FUNCTION_DEFAULTS.idleSeconds;
  requestsPerInstance: number = FUNCTION_DEFAULTS.requestsPerInstance;
  minInstances: number = FUNCTION_DEFAULTS.minInstances;
  maxInstances: number = FUNCTION_DEFAULTS.maxInstances;
  maxQueued: number = FUNCTION_DEFAULTS.maxQueued;
  maxBodyBytes: number = FUNCTION_DEFAULTS.maxBodyBytes;

  size!: number;
  sha256!: string;
  status!: FunctionStatus;
  error?: string;
  liveUid?: string;

  key(): `function/${string}` {
    return `function/${this.metadata.name}`;
  }
}
