import path from 'node:path';
import { PlatformError } from '../../../../api/errors.js';
import { SETTING_UP } from '../../pools/pool-problems.js';
import { within } from '../../waiting.js';
import { OutputTail } from '../output-tail.js';
import { builtFile, commandFor, describeExit, type Interpreters, missingInterpreter } from './programs.js';
import type { Supervisor } from './supervisor/supervisor.js';
import { BUILD_VARIABLES, inheritedVariables } from './variables.js';

/** A failure stands for this long, so that all who wait learn of it. The next need then tries again. */
const RETRY_MS = 10_000;
/** The program has a shorter limit of its own. This one is for an interpreter that hangs. */
const TIMEOUT_MS = 360_000;
const LOOK_MS = 250;
/** With these, an environment may choose another interpreter, other packages or another index. */
const RELEVANT = /^(PATH|VIRTUAL_ENV|PYENV_\w+|PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|PIP_\w+)$/i;
const INSTALLING = `${SETTING_UP} for its first function: pip is installing the runtime's packages in the data folder.`;

type Variables = Record<string, string>;

/** A line of set_up.py's output. */
interface Report {
  installing?: string;
  python?: string;
  problem?: string;
}

interface SetUp {
  /** This is set once there is an interpreter that can run functions. */
  python?: string | undefined;
  /** Until then, this says why there is none, unless the wait is only for a moment. */
  problem?: string | undefined;
  failedAt?: number;
  /** The promise resolves once there is an interpreter or a failure, and never rejects. */
  done: Promise<void>;
}

interface Surroundings {
  supervisor: Supervisor;
  interpreters: Interpreters;
  dataDir: string;
  temp: string;
  warn(message: string): void;
  onChange(): void;
}

const relevant = (env: Variables): [string, string][] => Object.entries(env).filter(([name]) => RELEVANT.test(name));
const keyOf = (env: Variables): string => JSON.stringify(relevant(env));

function parse(line: string): Report | undefined {
  try {
    return line.startsWith('{') ? (JSON.parse(line) as Report) : undefined;
  } catch {
    return undefined;
  }
}

/** Gets the Python for an environment's instances and builds, from the first time that one of them needs it. */
export class PythonSetUps {
  private readonly all = new Map<string, SetUp>();

  constructor(private readonly surroundings: Surroundings) {}

  /** Takes the environment's variables, and begins the set-up if there has been none. */
  of(env: Variables): SetUp {
    return this.all.get(keyOf(env)) ?? this.begin(env);
  }

  /** Like `of`, but tries again after a failure that is not fresh. */
  need(env: Variables): SetUp {
    const setUp = this.of(env);
    if (performance.now() - (setUp.failedAt ?? Infinity) < RETRY_MS) return setUp;
    this.surroundings.onChange();
    return this.begin(env, INSTALLING);
  }

  /** Waits for the interpreter, and tells `onWait` why if that takes a while. */
  async wait(env: Variables, signal: AbortSignal, onWait: (reason: string) => void): Promise<string> {
    const setUp = this.need(env);
    let told = false;
    while (setUp.python === undefined) {
      if (setUp.failedAt !== undefined) throw new PlatformError('function_load_failed', setUp.problem ?? '');
      if (setUp.problem !== undefined && !told) {
        onWait(setUp.problem);
        told = true;
      }
      await within(setUp.done, LOOK_MS);
      signal.throwIfAborted();
    }
    return setUp.python;
  }

  /** An instance did not start, perhaps because packages have gone, so the next one has them checked first. */
  doubt(env: Variables): void {
    if (this.all.get(keyOf(env))?.python !== undefined) this.all.delete(keyOf(env));
  }

  private begin(env: Variables, problem?: string): SetUp {
    const setUp: SetUp = { problem, done: Promise.resolve() };
    this.all.set(keyOf(env), setUp);
    setUp.done = this.run(env, setUp).then((result) => {
      const { python } = result;
      if (python === undefined) Object.assign(setUp, { problem: result.problem, failedAt: performance.now() });
      else Object.assign(setUp, { python, problem: undefined });
      if (python && result.problem) this.surroundings.warn(`Going on with ${python} as it is. ${result.problem}`);
      this.surroundings.onChange();
    });
    return setUp;
  }

  private async run(variables: Variables, setUp: SetUp): Promise<Report> {
    const { supervisor, interpreters, dataDir, temp } = this.surroundings;
    const { command } = commandFor('python', 'runtime', interpreters);
    const args = [builtFile('runtime/python/set_up.py'), `--folder=${path.resolve(dataDir, 'python')}`];
    const env = { ...inheritedVariables(...BUILD_VARIABLES), ...Object.fromEntries(relevant(variables)) };
    const tail = new OutputTail();
    let result: Report = {};
    const child = supervisor.run(
      { command, args, env, cwd: temp, temp },
      {
        output: (line) => {
          const report = line.stream === 'stdout' ? parse(line.message) : undefined;
          if (!report) tail.add(line);
          else if (report.installing === undefined) result = report;
          else {
            setUp.problem = INSTALLING;
            this.surroundings.onChange();
          }
        },
      },
    );
    child.stop();
    const timer = setTimeout(() => child.kill(), TIMEOUT_MS).unref();
    const exit = await child.exited;
    clearTimeout(timer);
    if (result.python ?? result.problem) return result;
    const failure = `Python's set-up ${describeExit(exit)}.${tail.text && ` It wrote: ${tail.text}`}`;
    return { problem: missingInterpreter('python', { command, args }, exit) ?? failure };
  }
}
