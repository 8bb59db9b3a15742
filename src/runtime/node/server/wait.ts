const POLL_MS = 5;

export const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

export async function waitWhile(condition: () => boolean, deadline: number): Promise<void> {
  while (condition() && Date.now() < deadline) await sleep(POLL_MS);
}

const activeResources = () => (process as unknown as { getActiveResourcesInfo(): string[] }).getActiveResourcesInfo();

/** Returns a check for whether timers, sockets or requests that were started after this call are still under way. */
export function watchBackgroundWork(): () => boolean {
  const before = activeResources().length;
  let quietChecks = 0;
  return () => {
    // Work on the thread pool, such as hashing, is not listed, so one quiet moment proves little.
    quietChecks = activeResources().length > before + 1 ? 0 : quietChecks + 1;
    return quietChecks < 20;
  };
}
