import type { Cloud } from '../clouds/cloud.js';
import type { ServiceConvention } from '../conventions/convention.js';
import type { ClusterNames } from '../ownership/unit.js';
import type { Policy } from '../support/policy.js';

export interface Settings extends Policy {
  controllerGrace: number;
  settle: number;
  resync: number;
  maxHold: number | undefined;
  /** Nothing is deleted on a read older than this. */
  maxReadAge: number;
  concurrency: number;
}

/** A controller's convention, with the cloud that it works on. */
export interface Provider {
  convention: ServiceConvention;
  cloud: Cloud;
  clusterNames(): ClusterNames;
}
