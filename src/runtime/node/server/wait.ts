const POLL_MS = 5;
const QUIET_CHECKS = 40;

export const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

export async function waitWhile(condition: () => boolean, deadline: number): Promise<void> {
  while (condition() && Date.now() < deadline) await sleep(POLL_MS);
}

function countActiveResources(): Map<string, number> {
  const counts = new Map<string, number>();
  for (const kind of (process as unknown as { getActiveResourcesInfo(): string[] }).getActiveResourcesInfo()) {
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  return counts;
}

/** Returns a check for whether timers, sockets or requests that were started after this call are still under way. */
export function watchBackgroundWork(): () => boolean {
  const before = countActiveResources();
  let quietChecks = 0;
  return () => {
    const busy = [...countActiveResources()].some(([kind, count]) => count > (before.get(kind) ?? 0));
    // Work on the thread pool, such as hashing, is not listed, so one quiet moment proves little.
    quietChecks = busy ? 0 : quietChecks + 1;
    return quietChecks < QUIET_CHECKS;
  };
}
