/** What neither controller's marks can prove. Mooring leaves it, but a controller asks for less. */
import { CLASSIC, LOAD_BALANCER, type AwsResource } from '../../clouds/aws/kinds.js';
import type { Mark, Part, Unit } from '../../ownership/unit.js';
import { NOT_THE_CONTROLLERS } from '../convention.js';
import { balancerOf } from './cloud-provider/names.js';
import { CONTROLLER_CLUSTER_TAG, otherOwnerIn, SERVICE_TAG, STACK_TAG } from './marks.js';
import { hasBothMarks } from './vpc.js';

export function unprovable(resource: AwsResource): Unit {
  const owner = otherOwnerIn(resource.labels);
  const service = resource.labels[STACK_TAG] ?? resource.labels[SERVICE_TAG];
  const part: Part = { resource, role: 'core', releasedAfter: releasedAfter(resource) };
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

/** cloud-provider-aws deletes a load balancer by its name alone, and the Load Balancer Controller anything by two tags. */
function releasedAfter(resource: AwsResource): Mark[] | undefined {
  const { kind, labels } = resource;
  const uidName = kind === CLASSIC || kind === LOAD_BALANCER ? balancerOf(resource) : undefined;
  const [service, cluster] = [labels[STACK_TAG], labels[CONTROLLER_CLUSTER_TAG]];
  const hasStack = kind !== CLASSIC && service !== undefined && cluster !== undefined;
  // Either Service alone takes it along, and an empty mark stands for any Service.
  if (uidName && hasStack) return [{}];
  if (uidName) return [{ uidName }];
  return hasStack ? [{ service, cluster }] : undefined;
}
