const WORK_MS = 0.3;
const REST_MS = 1;

/**
 * Gives a function to call between small steps of work, which now and then blocks the thread for a moment. A low
 * priority is not enough to keep calls quick: the kernel lets a running thread finish its slice of a few milliseconds.
 */
export function slowPace(): () => void {
  const nap = new Int32Array(new SharedArrayBuffer(4));
  let restAt = performance.now() + WORK_MS;
  return () => {
    if (performance.now() < restAt) return;
    Atomics.wait(nap, 0, 0, REST_MS);
    restAt = performance.now() + WORK_MS;
  };
}
