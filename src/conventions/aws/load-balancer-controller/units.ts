import {
  ANY_PORT,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type LoadBalancer,
  type SecurityGroup,
} from '../../../clouds/aws/kinds.js';
import type { Mark, Part, Unit } from '../../../ownership/unit.js';
import {
  CONTROLLER_CLUSTER_TAG,
  hasStemOf,
  isHashedName,
  MANAGED_GROUP,
  managedGroupName,
  namedIn,
  STACK_TAG,
} from '../marks.js';
import { releasedDespiteTags, sharedUnit } from '../shared.js';
import { heldBy, takenByTag, unitOf, type Marked } from '../units.js';
import type { Vpc } from '../vpc.js';
import {
  BACKEND_GROUP,
  backendGroupName,
  balancerNames,
  isTargetGroupOf,
  NODE_RULE,
  RESOURCE_TAG,
  type Identified,
} from './names.js';

const markOn = ({ labels }: AwsResource): Required<Omit<Mark, 'uidName'>> => ({
  service: labels[STACK_TAG] ?? '',
  cluster: labels[CONTROLLER_CLUSTER_TAG] ?? '',
});

function isMarked(resource: AwsResource): boolean {
  const { service, cluster } = markOn(resource);
  const role = resource.labels[RESOURCE_TAG];
  if (!service || !cluster || !role) return false;
  if (resource.kind === LOAD_BALANCER) return resource.type === 'network' && role === 'LoadBalancer';
  if (resource.kind === TARGET_GROUP) return isHashedName(resource.name);
  return resource.description === MANAGED_GROUP && hasStemOf(namedIn(service), resource.name);
}

/** Whether its own name holds the hash of this Service's UID. */
function derivesFrom(service: Identified, resource: AwsResource): boolean {
  const { cluster } = markOn(resource);
  if (!hasStemOf(service, resource.name)) return false;
  if (resource.kind === TARGET_GROUP) return isTargetGroupOf(cluster, service, resource);
  if (resource.kind === SECURITY_GROUP) return resource.name === managedGroupName(cluster, service);
  return balancerNames(cluster, service).includes(resource.name);
}

export function units(vpc: Vpc): Unit[] {
  const loose = new Set<AwsResource>(
    [...vpc.candidates(TARGET_GROUP), ...vpc.candidates(SECURITY_GROUP)].filter(isMarked),
  );
  const wholes = vpc
    .candidates(LOAD_BALANCER)
    .filter(isMarked)
    .map((balancer) => [balancer, ...attachedTo(balancer, loose, vpc)]);
  return [
    ...[...wholes, ...[...loose].map((resource) => [resource])].map((resources) => stack(resources, vpc)),
    ...vpc.candidates(SECURITY_GROUP).map((group) => backendGroup(group, vpc)),
    ...rangeRules(vpc),
  ].flat();
}

/** Takes the load balancer's own out of `loose`. */
function attachedTo(balancer: LoadBalancer, loose: Set<AwsResource>, vpc: Vpc): AwsResource[] {
  const { service, cluster } = markOn(balancer);
  return [
    ...vpc.childrenOf(balancer, TARGET_GROUP),
    ...(balancer.uses ?? []).flatMap((id) => vpc.get(id) ?? []),
  ].filter(
    (each) => markOn(each).service === service && markOn(each).cluster === cluster && loose.delete(each),
  );
}

/**
 * An author can name the load balancer, and a target group for another backend has that backend's name. Such a one is
 * proven by what it is attached to. A name of the usual form with another hash is another Service's: an earlier one,
 * or one in another cluster.
 */
function stack(resources: readonly AwsResource[], vpc: Vpc): Unit | [] {
  const members = resources.flatMap((resource): Marked[] => {
    const mark = markOn(resource);
    const witnesses = hasStemOf(namedIn(mark.service), resource.name) ? [resource] : resources;
    const marks = {
      mark,
      isNamedAfter: (service: Identified) => witnesses.some((each) => derivesFrom(service, each)),
    };
    // With the shared backend group off, the nodes let each load balancer's own group in.
    const rules = resource.kind === SECURITY_GROUP ? vpc.rulesAdmitting(resource) : [];
    return [
      { resource, ...marks },
      ...rules
        .filter(({ description }) => description === NODE_RULE)
        .map((rule) => ({ resource: rule, ...(vpc.isOnNodes(rule) && marks) })),
    ];
  });
  const unit = unitOf({ members, releasedAfter: resources.slice(0, 1).map(markOn), obeysWish: true }, vpc);
  if (!resources.some(isRetagged) || !('parts' in unit)) return unit;
  const discredited = 'it is named for one Service and tagged for another, which may be yet to come';
  return { ...unit, asOrphan: { ...unit.asOrphan, discredited } };
}

/** People hand a load balancer to another Service by its tags. Its name cannot change. */
const isRetagged = (resource: AwsResource): boolean =>
  resource.kind === LOAD_BALANCER &&
  isHashedName(resource.name) &&
  !hasStemOf(namedIn(markOn(resource).service), resource.name);

/** Ingresses and Gateways use it too, and their load balancers then hold it. */
function backendGroup(group: SecurityGroup, vpc: Vpc): Unit[] {
  const { cluster } = markOn(group);
  if (
    !vpc.isOurName(cluster) ||
    group.name !== backendGroupName(cluster) ||
    group.description !== BACKEND_GROUP
  )
    return [];
  const links = { neededBy: vpc.balancersWith(group), waitsFor: heldBy(group) };
  const rules = vpc.rulesAdmitting(group);
  const nodeRules = rules.filter((rule) => rule.description === NODE_RULE && vpc.isOnNodes(rule));
  const unit = sharedUnit(group, { ...links, neededBy: [...links.neededBy, ...rules] }, vpc);
  const admitting = nodeRules.map((resource): Part => ({
    resource,
    role: 'support',
    mark: {},
    taken: takenByTag({ resource }, vpc),
    releasedAfter: releasedDespiteTags(resource, vpc),
    ...links,
  }));
  return [{ ...unit, parts: [unit.parts[0], ...admitting] }];
}

/** For load balancers that have no group. Each rule's ports are merged over all bindings, so any of them may need it. */
const rangeRules = (vpc: Vpc): Unit[] =>
  vpc
    .candidates(RULE)
    .filter(
      (rule) =>
        rule.description === NODE_RULE && rule.isIngress && rule.uses?.length === 0 && vpc.isOnNodes(rule),
    )
    .map((rule) => sharedUnit(rule, { neededBy: vpc.reliantOn(ANY_PORT) }, vpc));
