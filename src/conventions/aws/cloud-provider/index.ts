/** cloud-provider-aws: classic load balancers, and network load balancers of the annotation `type: nlb`. */
import { CLASSIC, LOAD_BALANCER, RULE, SECURITY_GROUP, TARGET_GROUP } from '../../../clouds/aws/kinds.js';
import type { Search } from '../../../clouds/cloud.js';
import { fullName, uidName } from '../../../kube/service.js';
import { searchBy } from '../../convention.js';
import type { Controller } from '../controller.js';
import { clusterTagOf, managedGroupName, SERVICE_TAG } from '../marks.js';
import { balancerOf, classicGroupName, DEFAULT_CLUSTER_NAME, MTU_RULE, ruleDescriptionsOf } from './names.js';
import { units } from './units.js';

/** Of both kinds: the annotation that chooses between them can change, and the controller then leaves the first. */
const partsOf = (balancer: string | undefined): Search[] =>
  balancer
    ? [
        ...searchBy(CLASSIC, 'name', balancer),
        ...searchBy(SECURITY_GROUP, 'name', classicGroupName(balancer)),
        ...searchBy(LOAD_BALANCER, 'name', balancer),
        ...searchBy(RULE, 'description', ruleDescriptionsOf(balancer)),
      ]
    : [];

export const cloudProvider: Controller = {
  finalizer: 'service.kubernetes.io/load-balancer-cleanup',
  searches: (subject, clusterNames) => [
    ...partsOf(uidName(subject)),
    ...searchBy(
      SECURITY_GROUP,
      'name',
      [...clusterNames, DEFAULT_CLUSTER_NAME].map((cluster) => managedGroupName(cluster, subject)),
    ),
    ...clusterNames.map((cluster): Search => ({
      kind: TARGET_GROUP,
      field: 'tag',
      value: `${SERVICE_TAG}=${fullName(subject)}`,
      withTag: clusterTagOf(cluster),
    })),
  ],
  links: (resource) =>
    resource.kind === RULE && resource.description === MTU_RULE
      ? searchBy(RULE, 'parent', resource.parent).map((search) => ({ ...search, isShallow: true }))
      : partsOf(balancerOf(resource)),
  sharedSearches: () => searchBy(RULE, 'description', MTU_RULE),
  units,
};
