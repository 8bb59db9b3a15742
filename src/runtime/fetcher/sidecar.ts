export function runFetcher(): Promise<void> {
  return Promise.reject(new Error('The fetcher is not built yet.'));
}
