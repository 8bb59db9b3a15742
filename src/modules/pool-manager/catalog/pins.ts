import type { VersionRef } from '../../../api/protocol/pool.js';
import type { Change } from '../../../api/replica/replica.js';
import type { View } from '../../../api/resources/kinds.js';

type PinningKind = 'httptrigger' | 'timetrigger' | 'canary';

export interface Pin extends VersionRef {
  users: number;
  settings?: View<'function'>;
}

function pinnedBy(resource: View<'httptrigger'> | View<'timetrigger'> | View<'canary'> | undefined): VersionRef[] {
  if (!resource) return [];
  if ('stepPercent' in resource && !['waiting', 'running'].includes(resource.status.state)) return [];
  const backends = 'backends' in resource ? (resource.backends ?? []) : [];
  return [resource, ...backends].flatMap(({ function: to }) => (to?.uid ? [{ name: to.name, uid: to.uid }] : []));
}

/** The versions that a trigger or an active canary names by uid. */
export class Pins {
  private readonly pins = new Map<string, Pin>();
  /** Those whose settings have not been read yet. */
  readonly unread = new Set<Pin>();

  get(uid: string): Pin | undefined {
    return this.pins.get(uid);
  }

  apply({ before, after }: Change<PinningKind>): void {
    for (const ref of pinnedBy(after)) {
      const pin = this.pins.get(ref.uid) ?? { ...ref, users: 0 };
      this.pins.set(ref.uid, pin);
      pin.users++;
      if (pin.settings?.status !== 'ready') this.unread.add(pin);
    }
    for (const { uid } of pinnedBy(before)) {
      const pin = this.pins.get(uid);
      if (!pin || --pin.users > 0) continue;
      this.pins.delete(uid);
      this.unread.delete(pin);
    }
  }
}
