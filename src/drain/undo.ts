import { listServices } from '../admin/services.js';
import type { KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import { changeMetadata } from '../kube/service-api.js';
import { fullName, isHeld, otherFinalizers } from '../kube/service.js';
import type { Clock } from '../support/clock.js';
import { unfreeze } from './freeze.js';

export interface Undone {
  wasFrozen: boolean;
  /** The Services that no longer have Mooring's finalizer. */
  released: string[];
}

/**
 * Lifts the freeze. With no install, nothing else would ever take off the finalizers that a killed drain has left.
 * The records stay, since a later drain needs their proofs.
 */
export async function undo(api: KubeApi, clock: Clock, isInstalled: boolean): Promise<Undone> {
  const wasFrozen = await unfreeze(api, clock);
  const held = isInstalled ? [] : (await listServices(api)).filter(isHeld);
  for (const service of held) {
    const change = { finalizers: otherFinalizers(service), annotations: {} };
    await attempt(`take Mooring's finalizer off ${fullName(service)}`, changeMetadata(api, service, change));
  }
  return { wasFrozen, released: held.map(fullName) };
}
