// What the pool manager knows about running functions. It serves each at the path shown; the controller relays it.

/** `GET /v1/functions/{name}/instances` gives an array of these. */
export interface InstanceInfo {
  id: string;
  uid: string;
  url: string;
  state: 'loading' | 'serving' | 'draining';
  pid?: number;
  pod?: string;
}

/** `GET /v1/environments/{name}/pool` */
export interface PoolInfo {
  ready: number;
  desired: number;
  /** Why instances do not start, in plain words. */
  problem?: string;
  /** Given while instances serve that were made before the environment's last change. */
  rolls?: Roll[];
}

/** One version's instances that have yet to be replaced. */
export interface Roll {
  function: string;
  uid: string;
  instances: string[];
  /** Why their replacement fails. They go on serving. */
  error?: string | undefined;
}

/** `GET /v1/functions/{name}/logs?tail=&follow=` gives JSON lines of these, and so does `/build-logs`. */
export interface LogLine {
  time: string;
  stream: 'stdout' | 'stderr' | 'platform';
  message: string;
  instance: string;
  uid: string;
  requestId?: string;
}

export interface CallCounts {
  calls: number;
  /** Answers of 500 or more, the function's or the platform's. */
  errors: number;
  /** Calls that found the queue full, and got 429. */
  refused: number;
}

/** `GET /v1/functions/{name}/stats` */
export interface FunctionStats {
  /** Names the pool manager's run: totals start again when it changes. */
  epoch: string;
  /** Totals from all routers. */
  versions: (CallCounts & { uid: string })[];
  intervalSeconds: number;
  /** The recent past, oldest first. An interval in which nothing happened is left out. */
  series: (CallCounts & { time: string; coldStarts: number; p50Ms?: number; p95Ms?: number })[];
}
