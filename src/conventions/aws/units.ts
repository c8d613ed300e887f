/** Puts what a controller made for one load balancer together. The controllers differ only in how they mark it. */
import {
  CLASSIC,
  LOAD_BALANCER,
  portUse,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type SecurityGroup,
} from '../../clouds/aws/kinds.js';
import type { Mark, OrphanHints, Part, Unit } from '../../ownership/unit.js';
import { listed } from '../../support/text.js';
import { clustersIn, isSharedWith } from './marks.js';
import type { Vpc } from './vpc.js';

/** A resource with what its marks say. With no `mark`, only a record that proved it earlier can claim it. */
export interface Marked extends Pick<Part, 'mark' | 'isNamedAfter' | 'isAgeless'> {
  resource: AwsResource;
}

export interface Made {
  /** The load balancer comes first, if it is there. */
  members: readonly Marked[];
  /** As `namespace/name`, if only a tag that proves nothing says so. */
  owner?: string;
  /** The marks of the Service with which the controller deletes it, unless the controller leaves it. */
  releasedAfter: readonly Mark[] | undefined;
  obeysWish?: boolean;
}

const isBalancer = ({ kind }: AwsResource): boolean => kind === CLASSIC || kind === LOAD_BALANCER;

export function unitOf({ members, owner, releasedAfter, obeysWish }: Made, vpc: Vpc): Unit | [] {
  const resources = members.map(({ resource }) => resource);
  const balancer = resources.find(isBalancer);
  const [head, ...rest] = members.map((member): Part => {
    const { resource } = member;
    return {
      ...member,
      role: resource === balancer ? 'core' : 'support',
      // No controller renames anything, but one of another cluster's name is not this cluster's.
      nameUnder: () => resource.name,
      taken: takenByTag(member, vpc),
      releasedAfter,
      ...linksOf(resource, resources, vpc),
    };
  });
  if (!head) return [];

  const stray = resources.find((each) => each.kind === RULE && vpc.isOnNamesakes(each));
  const doubt = stray && `its ${RULE} ${stray.id} is on machines that are no Nodes of this cluster`;
  const asOrphan: OrphanHints = {
    owner,
    discredited: doubt,
    signOfLife: signOfLife(head.mark?.cluster, vpc),
    isUndated: !balancer,
    ambiguous: "a Service's author can write its tags, and another cluster in this VPC may have this name",
  };
  return {
    parts: [head, ...rest],
    asOrphan,
    // A namesake's controller adopts by tags, but never what cloud-provider-aws named after a UID.
    disputed: head.mark?.uidName ? undefined : doubt,
    ...(balancer && {
      pools: [],
      forwardsTo: vpc.childrenOf(balancer, TARGET_GROUP),
      wishToKeep: obeysWish ? 'honoured' : 'ignored',
      protectedBy:
        balancer.kind === LOAD_BALANCER && balancer.isProtected ? 'deletion protection' : undefined,
    }),
    ...trafficOf(resources, head.mark, vpc),
  };
}

export const signOfLife = (cluster: string | undefined, vpc: Vpc): string | undefined =>
  vpc.namesOnMachines.has(cluster)
    ? "machines still have a security group with its cluster's tag"
    : undefined;

export function takenByTag({ resource: { labels }, mark }: Marked, vpc: Vpc): string | undefined {
  const other = clustersIn(labels).find((name) => name !== mark?.cluster && !vpc.isOurName(name));
  if (other) return `it is tagged for cluster ${other} too`;
  return isSharedWith(mark?.cluster, labels) ? "its cluster's tag says shared" : undefined;
}

/** What is marked for another cluster stays whatever its targets, so no read is spent on those. */
function trafficOf(
  resources: readonly AwsResource[],
  mark: Mark | undefined,
  vpc: Vpc,
): Pick<Unit, 'backends' | 'unread'> {
  const carriers = resources.filter((each) => isBalancer(each) || each.kind === TARGET_GROUP);
  const unread = carriers.filter(
    (each) => (each.kind === LOAD_BALANCER ? each.isProtected : each.backends) === undefined,
  );
  if (carriers.length === 0) return {};
  if (unread.length === 0) return { backends: carriers.flatMap(({ backends = [] }) => backends) };
  const isOthers =
    mark?.cluster !== undefined && vpc.names.current !== undefined && !vpc.isOurName(mark.cluster);
  return { backends: 'unread', unread: isOthers ? [] : unread };
}

/** A deleted load balancer's interfaces hold its group for a while. Until they go, the group may still carry traffic. */
export const heldBy = ({ id, holders }: SecurityGroup): string | undefined =>
  holders.length > 0 ? `${id} is held by ${listed(holders, 3)}` : undefined;

function linksOf(
  resource: AwsResource,
  unit: readonly AwsResource[],
  vpc: Vpc,
): Pick<Part, 'neededBy' | 'waitsFor' | 'follows'> {
  if (resource.kind === SECURITY_GROUP)
    return { neededBy: vpc.balancersWith(resource), waitsFor: heldBy(resource) };
  if (resource.kind === TARGET_GROUP) return { neededBy: [vpc.get(resource.parent) ?? []].flat() };
  if (resource.kind !== RULE) return {};
  const admitted = vpc.get(resource.uses?.[0]);
  if (admitted) return { ...linksOf(admitted, unit, vpc), follows: admitted };
  // A group cannot have one rule twice, so a later Service with the same node port relies on this one.
  return { neededBy: [...unit.filter(isBalancer), ...vpc.reliantOn(portUse(resource.port))] };
}
