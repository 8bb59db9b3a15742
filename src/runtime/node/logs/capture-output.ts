import { stream } from '../builtins.js';
import { callTracker } from './call-tracker.js';
import { LineWriter } from './frames.js';

const UNFINISHED_LINE_MS = 200;

/** Replaces `process.stdout` and `process.stderr`, and with them the console's output, by streams of log frames. */
export function captureOutput(): void {
  for (const [name, fd] of [['stdout', 1] as const, ['stderr', 2] as const]) {
    const lines = new LineWriter(name);
    const decoder = new (process.getBuiltinModule('node:string_decoder').StringDecoder)();
    let flusher: NodeJS.Timeout | undefined;
    const output = new stream.Writable({
      write(chunk: Buffer, _encoding, done) {
        lines.write(decoder.write(chunk), callTracker.current()?.id);
        if (chunk.at(-1) !== 0x0a) {
          flusher = flusher?.refresh() ?? setTimeout(() => lines.flush(), UNFINISHED_LINE_MS).unref();
        }
        done();
      },
    });
    // Like the real ones, they have a descriptor to hand to child processes, and stay open whoever ends them.
    Object.assign(output, { fd, _isStdio: true, destroy: () => output, end: () => output });
    Object.defineProperty(process, name, { value: output, configurable: true, enumerable: true });
    process.on('exit', () => lines.flush());
  }
}
