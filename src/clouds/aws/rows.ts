/** AWS's rows, as resources. ELB's have no tags yet, and EC2's do not yet say who has which group. */
import { z } from 'zod';
import {
  ANY_PORT,
  CLASSIC,
  classicId,
  INTERFACE,
  LOAD_BALANCER,
  portUse,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  THE_VPC,
  type AwsResource,
  type Classic,
  type LoadBalancer,
  type NetworkInterface,
  type Rule,
  type SecurityGroup,
  type TargetGroup,
} from './kinds.js';
import { labelled, TagsSchema } from './tags.js';

/** A resource, and the VPC that it is in if its row says. `project` is empty unless the row names an owner. */
export type Row<Of extends AwsResource = AwsResource> = Of & { vpcId?: string };

const Id = z.string().min(1);
const Strings = z.array(z.string()).default([]);
const listOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> => z.array(item).default([]);

const BARE = { project: '', description: '', labels: {} };

export const ClassicRow = z
  .object({
    LoadBalancerName: Id,
    DNSName: Id,
    CreatedTime: z.date(),
    VPCId: z.string().optional(),
    SecurityGroups: Strings,
    Instances: listOf(z.object({ InstanceId: Id })),
  })
  .transform((row): Row<Classic> => ({
    ...BARE,
    kind: CLASSIC,
    id: classicId(row.LoadBalancerName, row.CreatedTime.getTime()),
    name: row.LoadBalancerName,
    address: row.DNSName.toLowerCase(),
    createdAt: row.CreatedTime.getTime(),
    uses: row.SecurityGroups,
    instances: row.Instances.map(({ InstanceId }) => InstanceId),
    vpcId: row.VPCId,
  }));

export const LoadBalancerRow = z
  .object({
    LoadBalancerArn: Id,
    LoadBalancerName: Id,
    DNSName: z.string().optional(),
    CreatedTime: z.date(),
    Type: Id,
    VpcId: Id,
    SecurityGroups: Strings,
  })
  .transform((row): Row<LoadBalancer> => ({
    ...BARE,
    kind: LOAD_BALANCER,
    id: row.LoadBalancerArn,
    name: row.LoadBalancerName,
    address: row.DNSName?.toLowerCase(),
    createdAt: row.CreatedTime.getTime(),
    uses: row.SecurityGroups,
    type: row.Type,
    vpcId: row.VpcId,
  }));

/** One for a Lambda function has no VPC, port or protocol. */
export const TargetGroupRow = z
  .object({
    TargetGroupArn: Id,
    TargetGroupName: Id,
    VpcId: z.string().optional(),
    LoadBalancerArns: Strings,
    Port: z.number().default(0),
    Protocol: z.string().default(''),
    TargetType: z.string().default('instance'),
    IpAddressType: z.string().default('ipv4'),
    HealthCheckPort: z.string().default('traffic-port'),
    HealthCheckProtocol: z.string().default(''),
    HealthCheckIntervalSeconds: z.number().default(0),
  })
  .transform((row): Row<TargetGroup> => ({
    ...BARE,
    kind: TARGET_GROUP,
    id: row.TargetGroupArn,
    name: row.TargetGroupName,
    parent: row.LoadBalancerArns[0],
    uses: [ANY_PORT, portUse(row.Port), portUse(row.HealthCheckPort)],
    port: row.Port,
    protocol: row.Protocol,
    targetType: row.TargetType,
    ipAddressType: row.IpAddressType,
    check: { protocol: row.HealthCheckProtocol, interval: row.HealthCheckIntervalSeconds },
    vpcId: row.VpcId,
  }));

export const SecurityGroupRow = z
  .object({
    GroupId: Id,
    GroupName: Id,
    Description: z.string().default(''),
    OwnerId: z.string().default(''),
    VpcId: z.string().optional(),
    Tags: TagsSchema,
  })
  .transform((row): Row<SecurityGroup> => ({
    kind: SECURITY_GROUP,
    id: row.GroupId,
    project: row.OwnerId,
    name: row.GroupName,
    aliases: [row.GroupName, row.Tags.Name].flatMap((name) => name?.trim().toLowerCase() ?? []),
    description: row.Description,
    ...labelled(row.Tags),
    uses: [THE_VPC],
    holders: [],
    servers: [],
    vpcId: row.VpcId,
  }));

export const RuleRow = z
  .object({
    SecurityGroupRuleId: Id,
    GroupId: Id,
    GroupOwnerId: z.string().default(''),
    IsEgress: z.boolean(),
    IpProtocol: Id,
    FromPort: z.number().default(-1),
    ToPort: z.number().default(-1),
    CidrIpv4: z.string().optional(),
    CidrIpv6: z.string().optional(),
    PrefixListId: z.string().optional(),
    ReferencedGroupInfo: z.object({ GroupId: Id }).optional(),
    Description: z.string().default(''),
    Tags: TagsSchema,
  })
  .transform((row): Row<Rule> => {
    const group = row.ReferencedGroupInfo?.GroupId;
    const peer = group ?? row.CidrIpv4 ?? row.CidrIpv6 ?? row.PrefixListId ?? '';
    const ports = row.FromPort === row.ToPort ? `${row.FromPort}` : `${row.FromPort}-${row.ToPort}`;
    const traffic = row.IpProtocol === '-1' ? 'all' : `${row.IpProtocol} ${ports}`;
    return {
      kind: RULE,
      id: row.SecurityGroupRuleId,
      project: row.GroupOwnerId,
      // A rule keeps its ID through an edit. With all of it in its name, an edit shows, and the history can restore it.
      name: `${traffic} ${row.IsEgress ? 'to' : 'from'} ${peer} on ${row.GroupId}`,
      description: row.Description,
      ...labelled(row.Tags),
      parent: row.GroupId,
      uses: group ? [group] : [],
      isIngress: !row.IsEgress,
      protocol: row.IpProtocol,
      port: row.FromPort,
      host: { labels: {}, servers: [] },
    };
  });

export const InterfaceRow = z
  .object({
    NetworkInterfaceId: Id,
    Description: z.string().default(''),
    OwnerId: z.string().default(''),
    VpcId: z.string().optional(),
    Attachment: z.object({ InstanceId: z.string().optional() }).optional(),
    Groups: listOf(z.object({ GroupId: Id })),
    PrivateIpAddresses: listOf(z.object({ PrivateIpAddress: Id })),
    Ipv6Addresses: listOf(z.object({ Ipv6Address: Id })),
    Ipv4Prefixes: listOf(z.object({ Ipv4Prefix: Id })),
    Ipv6Prefixes: listOf(z.object({ Ipv6Prefix: Id })),
    TagSet: TagsSchema,
  })
  .transform((row): Row<NetworkInterface> => ({
    kind: INTERFACE,
    id: row.NetworkInterfaceId,
    project: row.OwnerId,
    name: '',
    description: row.Description,
    labels: row.TagSet,
    parent: row.Attachment?.InstanceId || undefined,
    uses: row.Groups.map(({ GroupId }) => GroupId),
    privateAddresses: [
      ...row.PrivateIpAddresses.map(({ PrivateIpAddress }) => PrivateIpAddress),
      ...row.Ipv6Addresses.map(({ Ipv6Address }) => Ipv6Address),
    ],
    prefixes: [
      ...row.Ipv4Prefixes.map(({ Ipv4Prefix }) => Ipv4Prefix),
      ...row.Ipv6Prefixes.map(({ Ipv6Prefix }) => Ipv6Prefix),
    ],
    vpcId: row.VpcId,
  }));
