/** What neither controller's marks can prove. Mooring leaves it, but a controller asks for less. */
import { CLASSIC, LOAD_BALANCER, RULE, type AwsResource } from '../../clouds/aws/kinds.js';
import type { Mark, Part, Unit } from '../../ownership/unit.js';
import { NOT_THE_CONTROLLERS } from '../convention.js';
import { balancerOf, MTU_RULE } from './cloud-provider/names.js';
import { NODE_RULE } from './load-balancer-controller/names.js';
import { CONTROLLER_CLUSTER_TAG, otherOwnerIn, SERVICE_TAG, STACK_TAG } from './marks.js';
import { releasedDespiteTags } from './shared.js';
import { hasBothMarks, type Vpc } from './vpc.js';

export function unprovable(resource: AwsResource, vpc: Vpc): Unit {
  const owner = otherOwnerIn(resource.labels);
  const service = resource.labels[STACK_TAG] ?? resource.labels[SERVICE_TAG];
  const part: Part = { resource, role: 'core', goesWith: owner, releasedAfter: releasedAfter(resource, vpc) };
  if (owner || service === undefined)
    return { parts: [{ ...part, brought: owner ? `it belongs to ${owner}` : NOT_THE_CONTROLLERS }] };
  return {
    parts: [{ ...part, mark: {} }],
    disputed: hasBothMarks(resource)
      ? "it has the tags of both controllers, and a Service's author can write either's"
      : 'its tags name a Service, but the rest of it is not as that controller makes it',
    asOrphan: { owner: service },
  };
}

/** cloud-provider-aws finds a load balancer by its name alone, and a classic one's rule by the group that it admits. */
function providersNameFor(resource: AwsResource, vpc: Vpc): string | undefined {
  if (resource.kind === CLASSIC || resource.kind === LOAD_BALANCER) return balancerOf(resource);
  const isForAll = resource.kind === RULE && resource.isIngress && resource.protocol === '-1';
  const admitted = isForAll && vpc.isOnNodes(resource) ? vpc.get(resource.uses?.[0]) : undefined;
  return admitted && balancerOf(admitted);
}

/** The Load Balancer Controller deletes whatever has its two tags. */
function releasedAfter(resource: AwsResource, vpc: Vpc): Mark[] | undefined {
  const { kind, labels, description } = resource;
  // With no Node left, nothing shows that a shared rule is on the nodes' group.
  if (kind === RULE && [MTU_RULE, NODE_RULE].includes(description)) return releasedDespiteTags(resource, vpc);
  const uidName = providersNameFor(resource, vpc);
  const [service, cluster] = [labels[STACK_TAG], labels[CONTROLLER_CLUSTER_TAG]];
  const hasStack = kind !== CLASSIC && service !== undefined && cluster !== undefined;
  // Either Service alone takes it along, and an empty mark stands for any Service.
  if (uidName && hasStack) return [{}];
  if (uidName) return [{ uidName }];
  return hasStack ? [{ service, cluster }] : undefined;
}
