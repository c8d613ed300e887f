/** The names, descriptions and links that cloud-provider-gcp gives to what it makes. */
import { z } from 'zod';
import type { Resource, Search } from '../../clouds/cloud.js';
import type { Link } from '../../clouds/follow.js';
import {
  ADDRESS,
  BACKEND_SERVICE,
  FIREWALL,
  followLink,
  FORWARDING_RULE,
  HEALTH_CHECK,
  HTTP_HEALTH_CHECK,
  linkTo,
  locate,
  TARGET_POOL,
} from '../../clouds/gce/kinds.js';
import { glanceAt } from '../convention.js';

export interface Name {
  kind: string;
  name: string;
}

const isSame = (a: Name, b: Name): boolean => a.kind === b.kind && a.name === b.name;

// --- What belongs to one Service

/** The name of the load balancer that this is a part of. */
export function balancerOf(resource: Name): string | undefined {
  const balancer = /\ba[0-9a-f]{31}\b/.exec(resource.name)?.[0];
  return balancer && partsOf(balancer).some((part) => isSame(part, resource)) ? balancer : undefined;
}

/** External and internal alike: a Service can change from one to the other. */
export function partsOf(balancer: string): Name[] {
  const kinds = [FORWARDING_RULE, TARGET_POOL, BACKEND_SERVICE, HTTP_HEALTH_CHECK, HEALTH_CHECK, ADDRESS];
  const firewalls = [
    ...[`k8s-fw-${balancer}`, `k8s-fw-${balancer}-deny`, balancer],
    ...[`k8s-${balancer}-http-hc`, `${balancer}-hc`],
  ];
  return [
    ...kinds.map((kind) => ({ kind, name: balancer })),
    ...firewalls.map((name) => ({ kind: FIREWALL, name })),
  ];
}

/** ingress-gce also names a forwarding rule after the UID, but describes it differently. Their addresses look alike. */
export function isDescribedFor(resource: Resource, service: string): boolean {
  if (checkBehind(resource)?.kind === HEALTH_CHECK) return resource.description === '';
  return describedService(resource) === (resource.kind === HTTP_HEALTH_CHECK ? resource.name : service);
}

const Description = z.object({
  'kubernetes.io/service-name': z.string().optional(),
  'kubernetes.io/cluster-id': z.string().optional(),
});

function described({ description }: Resource): z.infer<typeof Description> {
  try {
    return Description.parse(JSON.parse(description));
  } catch {
    return {};
  }
}

/** As `namespace/name`. An HTTP health check has its own name there instead. */
export const describedService = (resource: Resource): string | undefined =>
  described(resource)['kubernetes.io/service-name'];

// --- What the whole cluster shares

const NODE_CHECK = /^k8s-(.+)-node$/;
const CLUSTER_WIDE: Partial<Record<string, RegExp>> = {
  [BACKEND_SERVICE]: /^k8s-(.+)-internal-(?:tcp|udp)-nmv1-[0-9a-f]{16}$/,
  [HTTP_HEALTH_CHECK]: NODE_CHECK,
  [HEALTH_CHECK]: NODE_CHECK,
  [FIREWALL]: /^k8s-(.+)-node-(?:http-)?hc$/,
};

/** The cluster ID in the name of something that a cluster's Services share. */
export const clusterIdIn = ({ kind, name }: Name): string | undefined => CLUSTER_WIDE[kind]?.exec(name)?.[1];

/** The cluster ID in the name of the check, the backend service or the instance group that it uses. */
export const clusterIdBehind = (resource: Resource): string | undefined =>
  [
    ...reliesOn(resource).map(clusterIdIn),
    ...(resource.members ?? []).map((link) => /\/instanceGroups\/k8s-ig--(.+)$/.exec(link)?.[1]),
  ].find(Boolean);

export function isDescribedAsClusterWide(resource: Resource): boolean {
  if (resource.kind === HTTP_HEALTH_CHECK) return describedService(resource) === resource.name;
  if (checkBehind(resource)?.kind !== HTTP_HEALTH_CHECK) return resource.description === '';
  return described(resource)['kubernetes.io/cluster-id'] === clusterIdIn(resource);
}

export const nodeChecksOf = (clusterId: string): Name[] =>
  [HTTP_HEALTH_CHECK, HEALTH_CHECK].map((kind) => ({ kind, name: `k8s-${clusterId}-node` }));

// --- A health check and the firewall rule that lets its probes in. Nothing but their names links the two.

export function firewallFor({ kind, name }: Name): Name | undefined {
  if (kind === HEALTH_CHECK) return { kind: FIREWALL, name: `${name}-hc` };
  if (kind !== HTTP_HEALTH_CHECK) return undefined;
  return { kind: FIREWALL, name: `${NODE_CHECK.test(name) ? '' : 'k8s-'}${name}-http-hc` };
}

export function checkBehind({ kind, name }: Name): Name | undefined {
  if (kind !== FIREWALL || !name.endsWith('-hc')) return undefined;
  if (!name.endsWith('-http-hc')) return { kind: HEALTH_CHECK, name: name.replace(/-hc$/, '') };
  const stem = name.replace(/-http-hc$/, '');
  return { kind: HTTP_HEALTH_CHECK, name: NODE_CHECK.test(stem) ? stem : stem.replace(/^k8s-/, '') };
}

// --- Who uses what

const USED_BY: Partial<Record<string, string[]>> = {
  [TARGET_POOL]: [FORWARDING_RULE, TARGET_POOL],
  [BACKEND_SERVICE]: [FORWARDING_RULE],
  [HTTP_HEALTH_CHECK]: [TARGET_POOL, BACKEND_SERVICE],
  [HEALTH_CHECK]: [BACKEND_SERVICE],
};

export function linkOf(resource: Resource): string {
  const location = locate(resource);
  return location ? linkTo(location) : resource.id;
}

export const reliesOn = ({ uses = [] }: Resource): Name[] => uses.flatMap((link) => followLink(link) ?? []);

export const searchByName = ({ kind, name }: Name): Search => ({ kind, field: 'name', value: name });

export const searchesForUsers = (resource: Resource): Link[] =>
  (USED_BY[resource.kind] ?? []).flatMap((kind) => glanceAt(kind, 'uses', linkOf(resource)));
