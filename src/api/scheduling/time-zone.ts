export const SECOND = 1000;

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type Zone = (instant: number) => number;

/** By lower-case name, so there are no more than the world has zones. A format is slow to make. */
const zones = new Map<string, Zone>([['utc', () => 0]]);

/** Throws an error that completes the sentence "The field ...". */
export function zoneNamed(name: string): Zone {
  const zone = zones.get(name.toLowerCase()) ?? loadZone(name);
  zones.set(name.toLowerCase(), zone);
  return zone;
}

function loadZone(timeZone: string): Zone {
  const unknown = new Error('must name a time zone, such as UTC or Europe/Paris');
  // Some versions of Node also take an offset, and a stored trigger has to work on all of them.
  if (!/^[a-z]/i.test(timeZone)) throw unknown;
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    throw unknown;
  }
  return (instant) => {
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60 * SECOND;
  };
}

/** The first second of a new offset, between two whole seconds whose offsets differ. */
export function changeBetween(zone: Zone, before: number, after: number): number {
  const old = zone(before);
  while (after - before > SECOND) {
    const middle = before + Math.floor((after - before) / 2 / SECOND) * SECOND;
    if (zone(middle) === old) before = middle;
    else after = middle;
  }
  return after;
}
