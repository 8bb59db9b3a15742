import { type FunctionReference, Resource } from './resource.js';

/** One entry of `GET .../runs`, newest first; `POST .../run` answers with one. */
export class TimerRun {
  scheduledAt!: string;
  manual!: boolean;
  outcome!: 'running' | 'succeeded' | 'failed' | 'skipped' | 'unknown';
  status?: number;
  durationMs?: number;
  error?: string;
  requestId?: string;
}

export class TimeTrigger extends Resource {
  cron!: string;
  timezone = 'UTC';
  function!: FunctionReference;
  body?: string;
  allowOverlap = false;
  suspended = false;

  nextRuns?: string[];

  key(): `timetrigger/${string}` {
    return `timetrigger/${this.metadata.name}`;
  }
}
