import type { Output } from '../backend.js';

const MAX_LINES = 12;
const MAX_CHARS = 2000;
/** Blank lines and the frames of a stack would crowd out the message. */
const NOISE = /^\s*$|^\s+at /;

/** The end of a program's output, which usually says why it failed. */
export class LastWords {
  private readonly lines: string[] = [];

  add({ message }: Output): void {
    if (!NOISE.test(message) && this.lines.push(message.trimEnd()) > MAX_LINES) this.lines.shift();
  }

  get text(): string {
    return this.lines.join('\n').slice(-MAX_CHARS);
  }
}
