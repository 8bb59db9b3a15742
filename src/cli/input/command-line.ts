const QUOTED = /"([^"]*)"|'([^']*)'/g;

/** Splits a command line at spaces outside quotes. No shell is involved. */
export const splitCommand = (line: string): string[] =>
  (line.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(QUOTED, '$1$2'));

/** Turns a server's command line into a program and its arguments. A line that only a shell understands gets one. */
export function serverCommand(line: string): string[] {
  // The runtime itself fills in the port.
  const withoutPort = line.replace(/\$(PORT\b|\{PORT\})/g, '');
  const bare = withoutPort.replace(QUOTED, (_all, double: string | undefined) => double?.replace(/[^$`\\]/g, '') ?? '');
  return /^\s*(\w+=|(exec|cd|\.)\s)|[|&;<>$`\\*'"\n]/.test(bare) ? ['sh', '-c', line] : splitCommand(line);
}
