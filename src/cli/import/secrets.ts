import { variables } from '../../api/validation/names.js';
import type { Conversion, Named } from './conversion.js';
import type { Spec } from './specs.js';

/** Declares a secret, with the keys that its manifest shows if that is among the specs. Values are never copied. */
function declare(conversion: Conversion, named: Named): string {
  const known = conversion.nameOf(named);
  if (known) return known;
  const manifest = conversion.find(named);
  const keys = new Set(['data', 'stringData'].flatMap((field) => Object.keys(manifest?.fields.pairs(field) ?? {})));
  const usable = [...keys].filter((key) => {
    const problem = variables.problem({ [key]: '' });
    if (problem) conversion.note(named, `needs another name for a key, since ${problem}.`);
    return !problem;
  });
  return conversion.add('secrets', named, usable);
}

/** Returns the secrets of a function. Here each key of each becomes a variable of the same name. */
export function secretsOf(conversion: Conversion, spec: Spec): string[] {
  const fields = spec.fields.at('spec');
  const names = new Set<string>();
  for (const reference of fields.list('secrets')) {
    const named = conversion.target('Secret', reference, spec);
    reference.skip('mountPath');
    names.add(declare(conversion, named));
    conversion.note(spec, `gets the secret ${named.name} as variables, so code that reads /secrets must change.`);
  }
  for (const source of fields.list('envFrom').filter((item) => item.has('secretRef'))) {
    names.add(declare(conversion, conversion.target('Secret', source.at('secretRef'), spec)));
  }
  for (const variable of fields.list('env').filter((item) => item.at('valueFrom').has('secretKeyRef'))) {
    const reference = variable.at('valueFrom').at('secretKeyRef');
    const secret = declare(conversion, conversion.target('Secret', reference, spec));
    const [name, key] = [variable.text('name'), reference.text('key')];
    const keys = conversion.sections.secrets.get(secret) as string[];
    if (!keys.includes(name) && !variables.problem({ [name]: '' })) keys.push(name);
    names.add(secret);
    conversion.note(spec, `gets every key of the secret ${secret}, which must hold the value of ${key} as ${name}.`);
  }
  for (const reference of fields.list('configmaps')) {
    const advice = 'Put its values in "env" or an "envFile", and read them as variables.';
    conversion.note(spec, `the ConfigMap ${reference.text('name')} is dropped, since there is no /configs. ${advice}`);
    reference.skip();
  }
  return [...names];
}
