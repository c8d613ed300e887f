import type { AwsResource } from '../../clouds/aws/kinds.js';
import type { Search } from '../../clouds/cloud.js';
import type { Link } from '../../clouds/follow.js';
import type { Subject } from '../../ownership/references.js';
import type { Unit } from '../../ownership/unit.js';
import type { Vpc } from './vpc.js';

/** What differs between AWS's two controllers. Both can serve one Service in turn, so both are always asked. */
export interface Controller {
  finalizer: string;
  searches(subject: Subject, clusterNames: readonly string[]): Search[];
  /** The links that only its marks show. */
  links(resource: AwsResource): Link[];
  /** The searches for what all of a cluster's Services share. */
  sharedSearches(clusterNames: readonly string[]): Search[];
  units(vpc: Vpc): Unit[];
}
