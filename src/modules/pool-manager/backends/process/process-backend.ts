/** Starts no instances yet. */
export class ProcessBackend {
  readonly capacity = 1;
  start = (): Promise<string[]> => Promise.resolve([]);
  stop = (): Promise<void> => Promise.resolve();
  template = (): string => '';
  setPool = (): void => undefined;
  deletePool = (): void => undefined;
}
