/** What cloud-provider-aws deletes with a load balancer because it is attached to it, whoever made it. */
import {
  CLASSIC,
  LOAD_BALANCER,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
} from '../../../clouds/aws/kinds.js';
import type { Part, Unit } from '../../../ownership/unit.js';
import { isSharedWith } from '../marks.js';
import type { Vpc } from '../vpc.js';
import { balancerOf } from './names.js';

/** It takes every target group, and each security group with the cluster's tag. A network load balancer's must say `owned`. */
function takersOf(resource: AwsResource | undefined, vpc: Vpc): AwsResource[] {
  if (resource?.kind === TARGET_GROUP) return [vpc.get(resource.parent) ?? []].flat();
  // AWS deletes no group that a machine has.
  if (resource?.kind !== SECURITY_GROUP || resource.isOnMachines) return [];
  const cluster = vpc.clusterOf(resource);
  if (!vpc.isOurName(cluster)) return [];
  return vpc
    .balancersWith(resource)
    .filter(({ kind }) => kind === CLASSIC || !isSharedWith(cluster, resource.labels));
}

/** Adds to a unit of one part, whose own marks have led to no Service, those that take it along. */
export function withTakers(unit: Unit, vpc: Vpc): Unit {
  const [part, ...rest] = unit.parts;
  if (rest.length > 0 || part.releasedAfter) return unit;
  const releasedAfter = takersOf(vpc.get(part.resource.id), vpc)
    .filter((balancer) => balancer.kind !== LOAD_BALANCER || !balancer.isProtected)
    .flatMap((balancer) => balancerOf(balancer) ?? [])
    .map((uidName) => ({ uidName }));
  const taken: Part = { ...part, releasedAfter, isSparedIfNamed: part.resource.kind === SECURITY_GROUP };
  return releasedAfter.length > 0 ? { ...unit, parts: [taken] } : unit;
}
