import type { Output } from '../../backend.js';

export interface Program {
  command: string;
  args: string[];
  env: Record<string, string>;
  /** Made if it is missing. */
  cwd: string;
}

export interface Exit {
  code?: number | undefined;
  signal?: string | undefined;
  /** Why it did not start, or was lost. */
  failure?: { code?: string | undefined; message: string };
}

export type Order =
  | { type: 'spawn'; id: number; program: Program }
  /** Closes its standard input. */
  | { type: 'stop'; id: number }
  | { type: 'kill'; id: number }
  | { type: 'remove'; folder: string };

export type Report = { id: number } & (
  | { type: 'spawned'; pid: number }
  | { type: 'listening'; port: number }
  | { type: 'output'; lines: Output[] }
  /** The last report of a program. */
  | { type: 'exit'; exit: Exit }
);
