import { labelKey, variables } from '../../api/validation/names.js';
import type { Conversion } from './conversion.js';
import type { Fields } from './fields.js';
import type { Spec } from './specs.js';

/** Fission and kubectl write these annotations for their own use. */
const BOOKKEEPING = /^(fission-(name|uid)|kubectl\.kubernetes\.io\/last-applied-configuration)$/;

export function labelsOf(conversion: Conversion, spec: Spec): Record<string, string> {
  const metadata = spec.fields.at('metadata');
  const annotations = Object.keys(metadata.pairs('annotations')).filter((key) => !BOOKKEEPING.test(key));
  if (annotations.length > 0)
    conversion.note(spec, `the annotations ${annotations.join(', ')} are dropped, since resources have only labels.`);
  const labels = Object.entries(metadata.pairs('labels')).filter(([key]) => {
    const problem = labelKey.problem(key);
    if (problem) conversion.note(spec, `the label ${key} is dropped, since its name ${problem}.`);
    return !problem;
  });
  return Object.fromEntries(labels);
}

/** Reads the variables of a container's `env` that have a value. The caller may read the others' `valueFrom`. */
export function variablesOf(conversion: Conversion, spec: Spec, items: Fields[]): Record<string, string> {
  const found = new Map<string, string>();
  for (const item of items) {
    const [name, value] = [item.text('name'), item.text('value')];
    if (item.has('valueFrom')) continue;
    const problem = variables.problem({ [name]: value });
    if (problem) conversion.note(spec, `the variable ${name} is dropped, since ${problem}.`);
    else found.set(name, value);
    if (/\$\(\w+\)/.test(value))
      conversion.note(spec, `the variable ${name} keeps its $(...) as text, which Kubernetes would have replaced.`);
  }
  return Object.fromEntries(found);
}
