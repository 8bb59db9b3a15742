const SCALES = {
  length: { m: 1, km: 1000, ft: 0.3048, mi: 1609.344 },
  mass: { g: 1, kg: 1000, oz: 28.349523125, lb: 453.59237 },
};

export const units = Object.fromEntries(Object.entries(SCALES).map(([kind, scale]) => [kind, Object.keys(scale)]));

export function convert(value, from, to) {
  const scale = Object.values(SCALES).find((known) => Object.hasOwn(known, from) && Object.hasOwn(known, to));
  return scale && (value * scale[from]) / scale[to];
}
