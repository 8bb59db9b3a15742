import { median } from './rounds.mjs';

const figure = (value) =>
  Number(value.toPrecision(value < 10 ? 2 : 3)).toLocaleString('en', { maximumFractionDigits: 4 });
const spread = (values) => `${figure(Math.min(...values))} to ${figure(Math.max(...values))}`;
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);

function verdict(value, { atMost, atLeast }, unit) {
  if (atMost === undefined && atLeast === undefined) return '';
  const met = atMost === undefined ? value >= atLeast : value <= atMost;
  return `${atMost === undefined ? `≥ ${atLeast}` : `≤ ${atMost}`}${unit}: ${met ? 'met' : '**missed**'}`;
}

export function reportHeading(title) {
  console.log(`\n### ${title}\n`);
  row('measure', 'ours', 'baseline', 'ratio (range of rounds)', 'target');
  row('---', '---', '---', '---', '---');
}

/** `ours` and `theirs` hold a figure per round; the ratio is the median of the rounds' ratios. */
export function reportRatio(measure, unit, ours, baseline, theirs, target = {}) {
  const amount = (values) => `${figure(median(values))} ${unit}`;
  if (!theirs) return row(measure, amount(ours), `${baseline}: missing`, '', '');
  const ratios = ours.map((value, round) => value / theirs[round]);
  const ratio = median(ratios);
  return row(
    measure,
    amount(ours),
    `${baseline}: ${amount(theirs)}`,
    `${figure(ratio)}x (${spread(ratios)})`,
    verdict(ratio, target, 'x'),
  );
}

export const reportMissing = (measure, program) => row(measure, `${program}: missing`, '', '', '');

export function reportAmount(measure, unit, values, target = {}) {
  row(
    measure,
    `${figure(median(values))} ${unit} (${spread(values)})`,
    '',
    '',
    verdict(median(values), target, ` ${unit}`),
  );
}
