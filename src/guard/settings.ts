import type { Policy } from '../kube/policy.js';

export interface Settings extends Policy {
  controllerGrace: number;
  settle: number;
  resync: number;
  maxHold: number | undefined;
  /** Nothing is deleted on a read older than this. */
  maxReadAge: number;
  concurrency: number;
}
