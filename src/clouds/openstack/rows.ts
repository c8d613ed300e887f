/** Only the fields that the rules need. A field may be missing, but one that is there must be readable. */
import { z } from 'zod';
import { SharedText } from '../../support/schemas.js';
import type { Backend, IngressRule, Resource } from '../cloud.js';
import { FLOATING_IP, LISTENER, LOAD_BALANCER, POOL, PORT, SECURITY_GROUP } from './kinds.js';
import { TimestampSchema } from './timestamp.js';

const Id = SharedText.min(1);
const Text = SharedText.nullish();

/** Most clouds give `[{id}]`, and some give `["id"]`. */
export const References = z.array(z.union([z.string(), z.object({ id: Id }).transform(({ id }) => id)]));

export const IdentifiedRow = z.object({ id: Id });
export const OwnedRow = z.object({ project_id: Text, tenant_id: Text });
export const projectOf = (row: z.infer<typeof OwnedRow>): string => row.project_id || row.tenant_id || '';

const StatusRow = z.object({ provisioning_status: z.string().optional() });

/** Older versions of Octavia go on showing what they have deleted. */
export const isDeleted = (row: unknown): boolean =>
  StatusRow.safeParse(row).data?.provisioning_status === 'DELETED';

const CommonRow = OwnedRow.extend({
  id: Id,
  name: Text,
  description: Text,
  tags: z.array(SharedText).nullish(),
  created_at: TimestampSchema.nullish(),
  updated_at: TimestampSchema.nullish(),
  revision_number: z.int().nullish(),
  provisioning_status: Text,
}).refine((row) => projectOf(row) !== '', { path: ['project_id'] });

function common(kind: string, row: z.infer<typeof CommonRow>): Resource {
  return {
    kind,
    id: row.id,
    project: projectOf(row),
    name: row.name ?? '',
    description: row.description ?? '',
    tags: row.tags ?? undefined,
    createdAt: row.created_at ?? undefined,
    updatedAt: row.updated_at ?? undefined,
    revision: row.revision_number ?? undefined,
    busy: /^PENDING_[A-Z]+/.exec(row.provisioning_status ?? '')?.[0],
  };
}

export const FloatingIpRow = CommonRow.safeExtend({
  floating_ip_address: Id,
  // Null, but never missing: that would make an address in use look free.
  port_id: SharedText.nullable(),
  router_id: Text,
  port_forwardings: z.array(z.unknown()).nullish(),
}).transform((row): Resource => ({
  ...common(FLOATING_IP, row),
  address: row.floating_ip_address,
  parent: row.port_id || undefined,
  otherUse: !row.port_id && (row.port_forwardings?.length || row.router_id) ? 'a port forwarding' : undefined,
}));

export const ChildrenRow = z.object({ listeners: References.nullish(), pools: References.nullish() });

export const LoadBalancerRow = CommonRow.safeExtend({
  ...ChildrenRow.shape,
  vip_address: Text,
  vip_port_id: Text,
  vip_subnet_id: Text,
}).transform((row): Resource => ({
  ...common(LOAD_BALANCER, row),
  address: row.vip_address || undefined,
  uses: row.vip_port_id ? [row.vip_port_id] : [],
  subnets: row.vip_subnet_id ? [row.vip_subnet_id] : [],
  children: [
    ...(row.listeners ?? []).map((id) => ({ kind: LISTENER, id })),
    ...(row.pools ?? []).map((id) => ({ kind: POOL, id })),
  ],
  failed: row.provisioning_status === 'ERROR' ? 'ERROR' : undefined,
}));

export const ListenerRow = CommonRow.safeExtend({
  loadbalancers: References.nullish(),
  loadbalancer_id: Text,
  default_pool_id: Text,
  l7policies: z.array(z.unknown()).nullish(),
})
  .transform((row): Resource => ({
    ...common(LISTENER, row),
    parent: row.loadbalancers?.[0] ?? row.loadbalancer_id ?? undefined,
    uses: row.default_pool_id ? [row.default_pool_id] : [],
    otherUse: row.l7policies?.length ? 'an L7 policy' : undefined,
  }))
  .refine((listener) => listener.parent !== undefined, { path: ['loadbalancers'] });

export const PoolRow = CommonRow.safeExtend({
  loadbalancers: References.nullish(),
  loadbalancer_id: Text,
  members: References.nullish(),
}).transform((row): Resource => ({
  ...common(POOL, row),
  parent: row.loadbalancers?.[0] ?? row.loadbalancer_id ?? undefined,
  members: row.members ?? undefined,
}));

export const MemberRow = z
  .object({
    id: Id,
    address: Id,
    subnet_id: Text,
    name: Text,
    protocol_port: z.int().nullish(),
    created_at: TimestampSchema.nullish(),
  })
  .transform((row): { id: string; backend: Backend } => ({
    id: row.id,
    backend: {
      address: row.address,
      subnet: row.subnet_id || undefined,
      name: row.name ?? '',
      port: row.protocol_port ?? undefined,
      createdAt: row.created_at ?? undefined,
    },
  }));
export type MemberRow = z.infer<typeof MemberRow>;

export const PortRow = CommonRow.safeExtend({
  device_id: Text,
  fixed_ips: z.array(z.object({ subnet_id: Text, ip_address: Text })).nullish(),
  security_groups: References.nullish(),
}).transform((row): Resource => {
  const [address, ...others] = row.fixed_ips?.flatMap(({ ip_address }) => ip_address || []) ?? [];
  return {
    ...common(PORT, row),
    address,
    otherAddresses: others.length > 0 ? others : undefined,
    subnets: row.fixed_ips?.flatMap(({ subnet_id }) => subnet_id || []),
    uses: row.security_groups ?? undefined,
    parent: row.device_id || undefined,
  };
});

export const SubnetRow = OwnedRow.extend({ id: Id, network_id: Id, cidr: z.union([z.cidrv4(), z.cidrv6()]) });
export type SubnetRow = z.infer<typeof SubnetRow>;

/** A port of any project, as far as it shows what is on a network. */
export const OccupantRow = z
  .object({
    network_id: Id,
    name: Text,
    device_owner: Text,
    fixed_ips: z.array(z.object({ ip_address: Id })),
  })
  .transform(({ network_id, name, device_owner, fixed_ips }) => ({
    network_id,
    addresses: fixed_ips.map(({ ip_address }) => ip_address),
    // An amphora is a server too, but a part of its load balancer.
    isServers: /^(?:compute|baremetal):/.test(device_owner ?? '') && !name?.startsWith('octavia-lb-'),
  }));
export type OccupantRow = z.infer<typeof OccupantRow>;

const RuleRow = z.object({
  direction: z.enum(['ingress', 'egress']),
  protocol: z.union([z.string(), z.int().transform(String)]).nullish(),
  port_range_min: z.int().nullish(),
  port_range_max: z.int().nullish(),
  description: Text,
  remote_group_id: Text,
});

function toIngressRule(row: z.infer<typeof RuleRow>): IngressRule {
  const from = row.port_range_min ?? undefined;
  return {
    protocol: row.protocol?.toLowerCase() || undefined,
    // Only an ICMP rule can have one without the other, and the controller leaves out a code of 0.
    ports: from === undefined ? undefined : [from, row.port_range_max ?? 0],
    description: row.description ?? '',
    remoteGroup: row.remote_group_id || undefined,
  };
}

export const SecurityGroupRow = CommonRow.safeExtend({
  security_group_rules: z.array(RuleRow).nullish(),
}).transform((row): Resource => ({
  ...common(SECURITY_GROUP, row),
  uses: row.security_group_rules?.flatMap(({ remote_group_id }) => remote_group_id || []),
  ingressRules: row.security_group_rules
    ?.filter(({ direction }) => direction === 'ingress')
    .map(toIngressRule),
}));

export const PoolLinksRow = z.object({
  id: Id,
  listeners: References.nullish(),
  loadbalancers: References.nullish(),
  healthmonitor_id: Text,
});
export type PoolLinksRow = z.infer<typeof PoolLinksRow>;

export const PortGroupsRow = OwnedRow.extend({
  id: Id,
  security_groups: z.array(z.string()),
  revision_number: z.int().optional(),
});
