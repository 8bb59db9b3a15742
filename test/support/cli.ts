import { afterAll, afterEach, expect } from '@jest/globals';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cleanEnv, CLI } from './bundle.mjs';
import type { Platform } from './platform.js';
import { Daemon, makeTempFolder, removeFolder } from './processes.mjs';
import { eventually } from './wait.mjs';

// V8 would spend a quarter of a short command's CPU on optimizing undici's HTTP parser, which is WebAssembly.
const PROGRAM = ['--liftoff-only', CLI];

/** Words are split at spaces; a word that holds one goes in as an argument of its own. */
const wordsOf = (line: string, more: string[]) => [...PROGRAM, ...line.split(' ').filter(Boolean), ...more];

/** The built `fission` command, in a working folder of its own. Without a platform, no server is named. */
export class Cli {
  readonly folder = makeTempFolder();
  readonly daemons: Daemon[] = [];

  constructor(
    private readonly platform?: Platform,
    private readonly variables: object = {},
  ) {}

  private get options() {
    const { controllerUrl, token } = this.platform?.target ?? {};
    const own = {
      FISSION_URL: controllerUrl,
      FISSION_TOKEN: token,
      FISSION_CONFIG_DIR: path.join(this.folder, '.config'),
    };
    return { cwd: this.folder, env: cleanEnv({ ...own, ...this.variables }) };
  }

  write(files: Record<string, string | Buffer>) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
      writeFileSync(path.join(this.folder, name), content);
    }
  }

  /** The same folder, with other variables. */
  with(variables: object): Cli {
    return Object.create(this, { variables: { value: { ...this.variables, ...variables } } });
  }

  run(line: string, ...more: string[]) {
    return this.pipe('', line, ...more);
  }

  /** Runs a command with text on its standard input. */
  async pipe(input: string, line: string, ...more: string[]) {
    const child = spawn(process.execPath, wordsOf(line, more), this.options);
    child.stdin.on('error', () => undefined).end(input);
    const [out, err, [code]] = await Promise.all([
      child.stdout.toArray(),
      child.stderr.toArray(),
      once(child, 'close'),
    ]);
    const bytes = Buffer.concat(out);
    return { code, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() };
  }

  /** Gives the standard output of a command that must succeed. */
  async ok(line: string, ...more: string[]) {
    const { code, stdout, stderr } = await this.run(line, ...more);
    if (code !== 0) throw new Error(`fission ${line} ended with ${code}:\n${stdout}${stderr}`);
    return stdout;
  }

  /** Gives the standard error of a command that must end with this code. */
  async fails(code: number, line: string, ...more: string[]) {
    const result = await this.run(line, ...more);
    expect({ code: result.code, stderr: result.stderr }).toEqual({ code, stderr: expect.stringMatching(/error: /) });
    return result.stderr;
  }

  /** For a command that runs until it is stopped. */
  start(line: string) {
    this.daemons.push(new Daemon(process.execPath, wordsOf(line, []), this.options).spawn());
    return this.daemons.at(-1)!;
  }
}

export function useCli(platform?: Platform, variables?: object): Cli {
  const cli = new Cli(platform, variables);
  afterEach(async () => {
    for (const daemon of cli.daemons.splice(0)) await daemon.stop();
  });
  afterAll(() => removeFolder(cli.folder));
  return cli;
}

/** Waits for a route's answer, since the CLI does not wait for routers that run apart. */
export function expectText(platform: Platform, url: string, text: string) {
  return eventually(async () => expect((await platform.call(url)).text).toBe(text));
}

export const replying = (text: string) => `module.exports = async () => ${JSON.stringify(text)};\n`;
