import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { HttpClient } from '../../dist/api/clients/http-client.js';
import { cleanEnv, CLI } from '../../test/support/bundle.mjs';
import { eventually } from '../../test/support/wait.mjs';
import { expectText } from './fission.mjs';
import { repeat, timed } from './rounds.mjs';

const FIRST_LIFE = { calls: 8, pauseMs: 250 };
/** The router's own lookup has this long to get ahead, so that the benchmark's does not start the instance early. */
const HEAD_START_MS = 2;

/** A function as it is in real use: deployed from a folder with the CLI, called for a while, and then left idle. */
export class DeployedFolder {
  /** The flags name it, route it, and let its instances end soon. None says how its code is to be treated. */
  static async deploy(fission, app, flags = []) {
    const deployed = new DeployedFolder(fission, { ...app, name: fission.newName() });
    await deployed.upload(app.source, ['--idle', '1', ...flags]);
    await eventually(() => deployed.call());
    await repeat(FIRST_LIFE.calls, () => sleep(FIRST_LIFE.pauseMs).then(() => deployed.call()));
    return deployed;
  }

  /** The app answers at the path `call`. An `answer` that is a function gets the route's prefix. */
  constructor(fission, { name, runtime, answer, call = '' }) {
    const { routerUrl, poolmgrUrl, token } = fission.target;
    Object.assign(this, { fission, name, runtime, url: `${routerUrl}/${name}/${call}` });
    this.answer = typeof answer === 'function' ? answer(`/${name}`) : answer;
    this.poolManager = new HttpClient('pool manager', poolmgrUrl, token);
  }

  async upload(source, flags = []) {
    const { controllerUrl, token } = this.fission.target;
    const args = [CLI, 'deploy', '.', '--name', this.name, '--prefix', `/${this.name}`, ...flags];
    const env = cleanEnv({ FISSION_URL: controllerUrl, FISSION_TOKEN: token });
    await promisify(execFile)(process.execPath, args, { cwd: source, env });
  }

  call() {
    return expectText(this.url, this.answer);
  }

  /** Waits until it has no instance, and its pool is full and at rest. */
  async untilCold() {
    await eventually(async () => (await this.fission.api.json(`/v1/functions/${this.name}/instances`)).length === 0);
    await this.fission.settle(this.runtime);
  }

  async coldCall() {
    await this.untilCold();
    return timed(() => this.call());
  }

  /**
   * Gives `total`, and the phases of that same call. The pool manager tells them to every lookup that waits for the
   * instance, so one is sent behind the call. Tracing would tell them too, but it would change what is measured.
   */
  async coldCallInPhases() {
    await this.untilCold();
    const lookUp = async () => {
      await sleep(HEAD_START_MS);
      const call = { method: 'POST', json: { name: this.name }, timeoutMs: 120_000 };
      return { ...(await this.poolManager.json('/v1/getServiceForFunction', call)), at: performance.now() };
    };
    const start = performance.now();
    const [total, { coldStart, at }] = await Promise.all([timed(() => this.call()), lookUp()]);
    if (!coldStart) throw new Error(`The call to ${this.name} was not cold, or it ended before its lookup began.`);
    const { claimMs: claim, fetchMs: fetch, loadMs: load } = coldStart;
    return { total, claim, fetch, load, 'first call': Math.max(0, start + total - at) };
  }
}
