import {
  CLASSIC,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type LoadBalancer,
  type Rule,
  type SecurityGroup,
  type TargetGroup,
} from '../../../clouds/aws/kinds.js';
import { allNames, type Unit } from '../../../ownership/unit.js';
import { Multimap } from '../../../support/multimap.js';
import { unique } from '../../../support/values.js';
import {
  hasStemOf,
  isHashedName,
  MANAGED_GROUP,
  managedGroupName,
  namedIn,
  SERVICE_TAG,
  STACK_TAG,
} from '../marks.js';
import { sharedUnit } from '../shared.js';
import { unitOf, type Marked } from '../units.js';
import type { Vpc } from '../vpc.js';
import {
  balancerOf,
  CLIENT_RULE,
  DEFAULT_CLUSTER_NAME,
  isTargetGroupOf,
  MTU_RULE,
  serviceOfClassicGroup,
} from './names.js';

export function units(vpc: Vpc): Unit[] {
  const named = new Multimap<AwsResource>();
  const kinds = [CLASSIC, LOAD_BALANCER, SECURITY_GROUP, RULE] as const;
  const marked = kinds
    .flatMap((kind) => vpc.candidates(kind))
    .filter((each) => balancerOf(each) && isMarked(each, vpc));
  for (const resource of marked) named.add([balancerOf(resource) ?? ''], resource);

  const managed = new Set(vpc.candidates(SECURITY_GROUP).filter((group) => isManaged(group, vpc)));
  const targetGroups = new Set(vpc.candidates(TARGET_GROUP).filter(({ labels }) => labels[SERVICE_TAG]));
  const loose = { managed, targetGroups };
  const wholes = unique(marked.flatMap((each) => balancerOf(each) ?? [])).flatMap((name) => [
    classic(name, named.get(name), vpc),
    network(name, named.get(name), loose, vpc),
  ]);
  return [
    ...wholes,
    ...[...managed].map((group) =>
      unitOf({ members: [managedGroup(group, vpc)], releasedAfter: undefined }, vpc),
    ),
    ...[...targetGroups].map((group) => looseTargetGroup(group, vpc)),
    ...vpc.candidates(RULE).map((rule) => mtuRule(rule, vpc)),
  ].flat();
}

/** A person can give any name to what they make, and a Service's author to a network load balancer. */
function isMarked(resource: AwsResource, vpc: Vpc): boolean {
  if (resource.kind === RULE) return resource.isIngress && resource.uses?.length === 0;
  if (vpc.clusterOf(resource) === undefined) return false;
  return (
    resource.kind !== LOAD_BALANCER ||
    (resource.type === 'network' && resource.labels[SERVICE_TAG] !== undefined)
  );
}

const isManaged = (group: SecurityGroup, vpc: Vpc): boolean =>
  group.description === MANAGED_GROUP &&
  isHashedName(group.name) &&
  group.labels[STACK_TAG] === undefined &&
  vpc.clusterOf(group) !== undefined;

const ofBalancer = (uidName: string, resource: AwsResource, vpc: Vpc): Marked => ({
  resource,
  mark: { uidName, cluster: vpc.clusterOf(resource) },
});

function nodeRule(uidName: string, rule: Rule, vpc: Vpc): Marked {
  const cluster = vpc.clusterOf(rule.host);
  if (!vpc.isOnNodes(rule))
    return { resource: rule, mark: cluster && !vpc.isOurName(cluster) ? { uidName, cluster } : undefined };
  return { resource: rule, mark: { uidName, cluster: vpc.isOurName(cluster) ? cluster : undefined } };
}

/** An author's tags overwrite the controller's here, so the Service that they name is only for show. */
function classic(name: string, resources: readonly AwsResource[], vpc: Vpc): Unit | [] {
  const balancers = resources.filter(({ kind }) => kind === CLASSIC);
  const groups = resources.filter((each) => each.kind === SECURITY_GROUP);
  const rules = groups
    .flatMap((group) => vpc.rulesAdmitting(group))
    .filter(({ protocol, description }) => protocol === '-1' && description === '');
  return unitOf(
    {
      members: [
        ...[...balancers, ...groups].map((each) => ofBalancer(name, each, vpc)),
        ...rules.map((rule) => nodeRule(name, rule, vpc)),
      ],
      owner: groups.map(serviceOfClassicGroup)[0] ?? balancers[0]?.labels[SERVICE_TAG],
      releasedAfter: balancers.length > 0 ? [{ uidName: name }] : undefined,
    },
    vpc,
  );
}

/** What no name ties to a load balancer. Each that a load balancer turns out to have is taken out. */
interface Loose {
  managed: Set<SecurityGroup>;
  targetGroups: Set<TargetGroup>;
}

function network(name: string, resources: readonly AwsResource[], loose: Loose, vpc: Vpc): Unit | [] {
  const balancer = resources.find((each) => each.kind === LOAD_BALANCER);
  const rules = resources.filter((each) => each.kind === RULE).map((rule) => nodeRule(name, rule, vpc));
  if (balancer) {
    const members = [...attachedTo(balancer, loose, vpc), ...rules];
    return unitOf({ members, releasedAfter: balancer.isProtected ? undefined : [{ uidName: name }] }, vpc);
  }
  // One of this name whose marks prove nothing may still be what the rules let in.
  const isServing =
    rules.length > 0 && vpc.all.some((each) => each.kind === LOAD_BALANCER && each.name === name);
  const unit = unitOf({ members: rules, releasedAfter: undefined }, vpc);
  return isServing && 'parts' in unit ? { ...unit, usedBy: [`${LOAD_BALANCER} ${name}`] } : unit;
}

function attachedTo(balancer: LoadBalancer, loose: Loose, vpc: Vpc): Marked[] {
  const service = balancer.labels[SERVICE_TAG] ?? '';
  const mark = { uidName: balancer.name, service, cluster: vpc.clusterOf(balancer) };
  const isAlike = (each: AwsResource): boolean =>
    hasStemOf(namedIn(service), each.name) && vpc.clusterOf(each) === mark.cluster;
  const targetGroups = vpc
    .childrenOf(balancer, TARGET_GROUP)
    .filter(
      (group) => isAlike(group) && group.labels[SERVICE_TAG] === service && loose.targetGroups.delete(group),
    );
  const groups = (balancer.uses ?? [])
    .map((id) => vpc.get(id))
    .filter((group) => group?.kind === SECURITY_GROUP)
    .filter((group) => isAlike(group) && loose.managed.delete(group));
  return [
    ...[balancer, ...targetGroups].map((resource) => ({ resource, mark })),
    ...groups.map((group) => managedGroup(group, vpc)),
  ];
}

/** Nothing but the hash in its name says whose it is. */
function managedGroup(resource: SecurityGroup, vpc: Vpc): Marked {
  const clusters = [...allNames(vpc.names), DEFAULT_CLUSTER_NAME];
  return {
    resource,
    mark: { cluster: vpc.clusterOf(resource) },
    isNamedAfter: (service) =>
      hasStemOf(service, resource.name) &&
      clusters.some((cluster) => resource.name === managedGroupName(cluster, service)),
  };
}

/** Its name has no UID in it, so a later Service of the same name and node port gets this very group. */
function looseTargetGroup(resource: TargetGroup, vpc: Vpc): Unit | [] {
  const [service = '', cluster] = [resource.labels[SERVICE_TAG], vpc.clusterOf(resource)];
  if (cluster === undefined) return [];
  // Working a name out takes time, and only this cluster's can be proven.
  const isAgeless = vpc.isOurName(cluster) && isTargetGroupOf(cluster, service, resource);
  const unit = unitOf(
    { members: [{ resource, mark: { service, cluster }, isAgeless }], releasedAfter: undefined },
    vpc,
  );
  if (isAgeless || !vpc.isOurName(cluster) || !('parts' in unit)) return unit;
  return {
    ...unit,
    asOrphan: { ...unit.asOrphan, discredited: 'its name is not one that the controller gives for its tags' },
  };
}

/** It lets in the ranges of every client rule on its group. */
function mtuRule(rule: Rule, vpc: Vpc): Unit | [] {
  if (rule.description !== MTU_RULE || !rule.protocol.startsWith('icmp') || !vpc.isOnNodes(rule)) return [];
  const neededBy = vpc
    .childrenOf({ id: rule.parent ?? '' }, RULE)
    .filter(({ description }) => description.startsWith(CLIENT_RULE));
  return sharedUnit(rule, { neededBy }, vpc);
}
