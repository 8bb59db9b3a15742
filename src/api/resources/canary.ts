import { Resource } from './resource.js';

export class CanaryTarget {
  name!: string;
  uid!: string;
}

export class CanaryStatus {
  state!: 'waiting' | 'running' | 'promoted' | 'rolled_back';
  /** While `running`: the percentage of the calls meant for the live version that routers give to the canary. */
  weight!: number;
  /** The canary's calls and errors in this step. */
  calls!: number;
  errors!: number;
  reason?: string;
}

export class Canary extends Resource {
  function!: CanaryTarget;
  stepPercent = 20;
  intervalSeconds = 30;
  minCalls = 20;
  maxErrorPercent = 5;

  status!: CanaryStatus;

  key(): `canary/${string}` {
    return `canary/${this.metadata.name}`;
  }
}
