/** The AWS Load Balancer Controller, as far as it serves Services: network load balancers. */
import { ANY_PORT, LOAD_BALANCER, RULE, SECURITY_GROUP, TARGET_GROUP } from '../../../clouds/aws/kinds.js';
import type { Search } from '../../../clouds/cloud.js';
import { fullName } from '../../../kube/service.js';
import { searchBy } from '../../convention.js';
import type { Controller } from '../controller.js';
import { CONTROLLER_CLUSTER_TAG, STACK_TAG } from '../marks.js';
import { backendGroupName, NODE_RULE } from './names.js';
import { units } from './units.js';

export const loadBalancerController: Controller = {
  finalizer: 'service.k8s.aws/resources',
  // The controller itself finds them by these two tags alone.
  searches: (subject, clusterNames) =>
    clusterNames.flatMap((cluster) =>
      [LOAD_BALANCER, TARGET_GROUP, SECURITY_GROUP].map((kind): Search => ({
        kind,
        field: 'tag',
        value: `${STACK_TAG}=${fullName(subject)}`,
        withTag: `${CONTROLLER_CLUSTER_TAG}=${cluster}`,
      })),
    ),
  links: ({ kind, description, uses = [] }) =>
    kind === RULE && description === NODE_RULE && uses.length === 0
      ? [{ kind: TARGET_GROUP, field: 'uses', value: ANY_PORT, last: true, isShallow: true }]
      : [],
  sharedSearches: (clusterNames) => [
    ...searchBy(SECURITY_GROUP, 'name', clusterNames.map(backendGroupName)),
    // The rules that admit no group. The others are found from the group that they admit.
    { kind: RULE, field: 'description', value: NODE_RULE },
  ],
  units,
};
