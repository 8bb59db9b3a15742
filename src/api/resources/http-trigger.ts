import { type FunctionReference, Resource } from './resource.js';

export class Cors {
  /** Exact origins, or `*`. */
  origins!: string[];
  /** Without it, the trigger's own methods. */
  methods?: string[];
  /** Without it, whatever the browser asks for. */
  headers?: string[];
  exposeHeaders?: string[];
  credentials?: boolean;
  maxAgeSeconds?: number;
}

export class WeightedBackend {
  function!: FunctionReference;
  weight!: number;
}

export class HttpTrigger extends Resource {
  urlpattern!: string;
  /** Missing or empty means any. */
  methods?: string[];
  host?: string;
  stripPrefix = false;
  cors?: Cors;
  function?: FunctionReference;
  backends?: WeightedBackend[];

  key(): `httptrigger/${string}` {
    return `httptrigger/${this.metadata.name}`;
  }
}
