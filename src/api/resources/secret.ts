import { Resource } from './resource.js';

export class Secret extends Resource {
  /** Write-only. */
  data?: Record<string, string>;
  keys!: string[];

  key(): `secret/${string}` {
    return `secret/${this.metadata.name}`;
  }
}
