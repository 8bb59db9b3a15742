/** Public header names, in lower case as Node reports them. */
export const HEADER = {
  error: 'x-fission-error',
  revision: 'x-fission-revision',
  requestId: 'x-request-id',
  functionName: 'x-fission-function-name',
  functionUid: 'x-fission-function-uid',
  paramPrefix: 'x-fission-params-',
  fullUrl: 'x-fission-full-url',
  timerName: 'x-fission-timer-name',
  /** On `invoke`: the uid of the version to call in place of the live one. */
  version: 'x-fission-version',
} as const;
