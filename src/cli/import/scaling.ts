import type { JsonObject } from '../../api/json.js';
import { FUNCTION_DEFAULTS } from '../../api/resources/defaults.js';
import type { Conversion } from './conversion.js';
import type { Spec } from './specs.js';

/** Fission takes these where a spec leaves a field out or at 0. */
const FISSION = { requestsPerPod: 1, concurrency: 500, specializationSeconds: 120 };

export const MOST = {
  timeoutSeconds: 24 * 3600,
  idleSeconds: 7 * 24 * 3600,
  requestsPerInstance: 100_000,
  minInstances: 10_000,
  maxInstances: 10_000,
};
type Limits = Partial<Record<keyof typeof MOST, number>>;

const positive = (value = 0): number | undefined => (value > 0 ? value : undefined);

/** Each executor reads its own fields, and Fission's CLI writes defaults into those of the other. */
function instancesOf(conversion: Conversion, spec: Spec): Limits {
  const fields = spec.fields.at('spec');
  const strategy = fields.at('InvokeStrategy').at('ExecutionStrategy');
  const [minScale, maxScale] = [positive(strategy.number('MinScale')), positive(strategy.number('MaxScale'))];
  if (strategy.text('ExecutorType') === 'newdeploy') {
    fields.skip('concurrency', 'requestsPerPod', 'retainPods', 'onceOnly');
    conversion.note(spec, 'newdeploy is dropped, since instances come from the pool. They scale by calls, not by CPU.');
    strategy.skip('TargetCPUPercent');
    return { minInstances: minScale, maxInstances: maxScale };
  }
  strategy.skip('TargetCPUPercent', 'hpaMetrics', 'hpaBehavior');
  const warm = [fields.number('retainPods'), fields.at('provisionedConcurrency').number('target')];
  return {
    requestsPerInstance: positive(fields.number('requestsPerPod')) ?? FISSION.requestsPerPod,
    minInstances: Math.max(...warm.map((amount) => positive(amount) ?? 0)),
    maxInstances: positive(fields.number('concurrency')) ?? FISSION.concurrency,
  };
}

/** Returns a function's timeouts and numbers of instances, where they differ from the defaults here. */
export function limitsOf(conversion: Conversion, spec: Spec): JsonObject {
  const fields = spec.fields.at('spec');
  fields.at('InvokeStrategy').skip('StrategyType');
  const wait = positive(fields.at('InvokeStrategy').at('ExecutionStrategy').number('SpecializationTimeout'));
  if (wait !== undefined && wait !== FISSION.specializationSeconds)
    conversion.note(spec, 'SpecializationTimeout is dropped, since the installation limits the time to load code.');
  const idle = fields.number('idletimeout');
  const limits: Limits = {
    timeoutSeconds: positive(fields.number('functionTimeout')),
    idleSeconds: idle === undefined ? undefined : Math.max(idle, 0),
    ...instancesOf(conversion, spec),
  };
  limits.maxInstances = Math.max(limits.maxInstances ?? FUNCTION_DEFAULTS.maxInstances, limits.minInstances ?? 0);
  const entries = (Object.keys(MOST) as (keyof Limits)[]).map((name) => {
    const value = limits[name] ?? FUNCTION_DEFAULTS[name];
    if (value > MOST[name])
      conversion.note(spec, `${name} is ${MOST[name]}, the most that it can be, and not ${value}.`);
    return [name, value === FUNCTION_DEFAULTS[name] ? undefined : Math.min(value, MOST[name])];
  });
  return Object.fromEntries(entries) as JsonObject;
}
