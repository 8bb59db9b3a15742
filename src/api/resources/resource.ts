import type { Kind } from './kinds.js';

export class Metadata {
  name!: string;
  labels: Record<string, string> = {};
  uid!: string;
  createdAt!: string;
}

export abstract class Resource {
  metadata!: Metadata;

  /** Names the resource among all that are stored. */
  abstract key(): `${Kind}/${string}`;
}

export class NameReference {
  name!: string;
}

export class FunctionReference {
  name!: string;
  /** Pins one version; without it the live version is meant. */
  uid?: string;
}
