import type { Policy } from '../kube/policy.js';

export interface Settings extends Policy {
  controllerGrace: number;
  settle: number;
  resync: number;
  maxHold: number | undefined;
  /** Nothing is deleted on a read older than this. */
  maxReadAge: number;
  concurrency: number;
  /** The guard runs only for a drain, and so tags nothing as the cluster's. With nobody to keep it true, such a tag could let a sweep delete an address that was kept later. */
  isTemporary?: boolean;
}
