/** Runs a bounded number of each namespace's jobs at once, in order. Its caller bounds how many can wait. */
export class Turns {
  private readonly lines = new Map<string, { running: number; waiting: (() => void)[] }>();

  constructor(private readonly atOnce: number) {}

  async run<T>(namespace: string, job: () => Promise<T>): Promise<T> {
    const line = this.lines.get(namespace) ?? { running: 0, waiting: [] };
    this.lines.set(namespace, line);
    if (line.running < this.atOnce) line.running++;
    else await new Promise<void>((resolve) => line.waiting.push(resolve));
    try {
      return await job();
    } finally {
      const next = line.waiting.shift();
      if (next) next();
      else if (--line.running === 0) this.lines.delete(namespace);
    }
  }
}
