/** What cloud-provider-aws deletes with a load balancer because it is attached to it, whoever made it. */
import {
  CLASSIC,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type Rule,
  type SecurityGroup,
} from '../../../clouds/aws/kinds.js';
import type { Resource } from '../../../clouds/cloud.js';
import type { Service } from '../../../kube/service.js';
import { hasKeepTag } from '../../../ownership/tags.js';
import type { Part, Unit } from '../../../ownership/unit.js';
import { groupEntries } from '../annotations.js';
import { isSharedWith } from '../marks.js';
import type { Vpc } from '../vpc.js';
import { balancerOf } from './names.js';

interface Attachment {
  /** The load balancers with any of which it goes. */
  takers: AwsResource[];
  neededBy?: AwsResource[];
}

/** It takes each security group with the cluster's tag. A network load balancer's must say `owned`. */
function takersOfGroup(group: SecurityGroup, vpc: Vpc): AwsResource[] {
  const cluster = vpc.clusterOf(group);
  // AWS deletes no group that a machine has.
  if (group.isOnMachines || !vpc.isOurName(cluster)) return [];
  return vpc
    .balancersWith(group)
    .filter(({ kind }) => kind === CLASSIC || !isSharedWith(cluster, group.labels));
}

const isKept = ({ tags = [] }: AwsResource): boolean => hasKeepTag(tags);

/**
 * It revokes each rule that lets all of a classic load balancer's traffic in, even if others have that group too.
 * One with no description passes for its own, which matters only if someone keeps it or a load balancer that relies on it.
 */
function attachmentOfRule(rule: Rule, vpc: Vpc): Attachment {
  const admitted = vpc.get(rule.uses?.[0]);
  if (admitted?.kind !== SECURITY_GROUP || !rule.isIngress || rule.protocol !== '-1') return { takers: [] };
  const isInReach = vpc.isOurName(vpc.clusterOf(rule.host)) || takersOfGroup(admitted, vpc).length > 0;
  const balancers = vpc.balancersWith(admitted);
  const neededBy = balancers.filter(isKept);
  const matters = rule.description !== '' || isKept(rule) || neededBy.length > 0;
  return { takers: isInReach && matters ? balancers.filter(({ kind }) => kind === CLASSIC) : [], neededBy };
}

function attachmentOf(resource: AwsResource | undefined, vpc: Vpc): Attachment {
  if (resource?.kind === RULE) return attachmentOfRule(resource, vpc);
  if (resource?.kind === SECURITY_GROUP) return { takers: takersOfGroup(resource, vpc) };
  return { takers: resource?.kind === TARGET_GROUP ? [vpc.get(resource.parent) ?? []].flat() : [] };
}

/** Adds to each part the other units' Services that take it along. */
export function withTakers(unit: Unit, vpc: Vpc): Unit {
  const [head, ...rest] = unit.parts;
  const withItsTakers = (part: Part): Part => {
    const { takers, neededBy } = attachmentOf(vpc.get(part.resource.id), vpc);
    const marks = takers
      .filter((each) => each !== head.resource && (each.kind !== LOAD_BALANCER || !each.isProtected))
      .flatMap((each) => balancerOf(each) ?? [])
      .map((uidName) => ({ uidName }));
    if (marks.length === 0) return part;
    const releasedAfter = [...(part.releasedAfter ?? []), ...marks];
    return { neededBy, ...part, releasedAfter, isTakenAlong: true };
  };
  return { ...unit, parts: [withItsTakers(head), ...rest.map(withItsTakers)] };
}

/**
 * It forgives no typing mistake: an ID must be a whole entry.
 * It revokes the rules for one group only. That is its own if it made one, and can otherwise be any.
 */
export function isSparedFor(service: Service, { kind, id, uses = [] }: Resource): boolean {
  const [main, extra] = [
    groupEntries(service, 'security-groups'),
    groupEntries(service, 'extra-security-groups'),
  ];
  if (kind !== RULE) return [...main, ...extra].includes(id);
  return main.length === 0 && uses.some((group) => extra.includes(group));
}
