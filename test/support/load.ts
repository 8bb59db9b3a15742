import type { Reply } from './platform.js';

/** Calls in a loop from a few clients until `stop`, which gives every reply. */
export function steadyLoad(call: () => Promise<Reply>, clients = 4, pauseMs = 10) {
  const replies: Reply[] = [];
  const deadline = Date.now() + 100_000;
  let stopped = false;
  const loops = Array.from({ length: clients }, async () => {
    while (!stopped && Date.now() < deadline) {
      replies.push(await call().catch((error) => ({ status: 0, text: String(error) }) as Reply));
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  });
  return {
    replies,
    async stop() {
      stopped = true;
      await Promise.all(loops);
      return replies;
    },
  };
}

/** The replies that are not 200, in a form that shows why. */
export const failures = (replies: Reply[]) =>
  replies.filter(({ status }) => status !== 200).map(({ status, text }) => `${status} ${text}`);

export const times = <T>(count: number, run: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => run(index)));
