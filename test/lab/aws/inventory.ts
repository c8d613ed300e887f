import type { Tags } from './clients.js';
import { sourceOf } from './layer/ec2.js';
import type { Region } from './layer/region.js';
import type { Api } from './layer/wire.js';
import type { Xml } from './layer/xml.js';

const TAGS_AT_A_TIME = 20;

export interface Balancer {
  /** Its ARN, or a classic one's name. */
  id: string;
  kind: 'classic' | 'network' | 'application';
  name: string;
  hostname: string;
  scheme: string;
  vpcId: string;
  groups: string[];
  isProtected: boolean;
  tags: Tags;
}

export interface TargetGroup {
  id: string;
  name: string;
  vpcId: string;
  port: number;
  protocol: string;
  targetType: string;
  check: { protocol: string; port: string; interval: number };
  balancers: string[];
  tags: Tags;
}

export interface Group {
  id: string;
  name: string;
  description: string;
  vpcId: string;
  tags: Tags;
}

export interface GroupRule {
  id: string;
  groupId: string;
  isEgress: boolean;
  protocol: string;
  from: number;
  to: number;
  /** A range, or a group's ID. */
  source: string;
  description: string;
}

/** All but what AWS makes unasked: each VPC's `default` group, and each group's rule that lets everything out. */
export interface Inventory {
  balancers: Balancer[];
  targetGroups: TargetGroup[];
  groups: Group[];
  rules: GroupRule[];
  addresses: { id: string; address: string; interfaceId?: string }[];
  interfaces: { id: string; description: string; vpcId: string; groups: string[] }[];
}

const tagsIn = (rows: Xml[]): Tags =>
  Object.fromEntries(
    rows.map((row) => [row.text('Key') || row.text('key'), row.text('Value') || row.text('value')]),
  );

/** One moment's truth, whatever the faults and settings. */
export function takeInventory(region: Region): Promise<Inventory> {
  const list = async (api: Api, action: string, name: string, params = {}) =>
    (await region.truth({ api, action, params })).list(name);

  async function tagsOf(api: Api, ids: string[]): Promise<Map<string, Tags>> {
    const [key, field] =
      api === 'elb' ? ['LoadBalancerNames', 'LoadBalancerName'] : ['ResourceArns', 'ResourceArn'];
    const tags = new Map<string, Tags>();
    for (let start = 0; start < ids.length; start += TAGS_AT_A_TIME) {
      const batch = ids
        .slice(start, start + TAGS_AT_A_TIME)
        .map((id, index) => [`${key}.member.${index + 1}`, id]);
      for (const row of await list(api, 'DescribeTags', 'TagDescriptions', Object.fromEntries(batch)))
        tags.set(row.text(field), tagsIn(row.list('Tags')));
    }
    return tags;
  }

  return region.exclusively(async () => {
    const idOf = (row: Xml) =>
      row.text('TargetGroupArn') || row.text('LoadBalancerArn') || row.text('LoadBalancerName');
    const classic = await list('elb', 'DescribeLoadBalancers', 'LoadBalancerDescriptions');
    const modern = await list('elbv2', 'DescribeLoadBalancers', 'LoadBalancers');
    const targetGroups = await list('elbv2', 'DescribeTargetGroups', 'TargetGroups');
    const tags = new Map([
      ...(await tagsOf('elb', classic.map(idOf))),
      ...(await tagsOf('elbv2', [...modern, ...targetGroups].map(idOf))),
    ]);
    const groups = (await list('ec2', 'DescribeSecurityGroups', 'securityGroupInfo')).filter(
      (row) => row.text('groupName') !== 'default',
    );
    const rules = (await list('ec2', 'DescribeSecurityGroupRules', 'securityGroupRuleSet')).filter(
      (row) => row.text('isEgress') === 'false' || sourceOf(row) !== '0.0.0.0/0',
    );
    return {
      balancers: [...classic, ...modern].map((row) => ({
        id: idOf(row),
        kind: (row.text('Type') || 'classic') as Balancer['kind'],
        name: row.text('LoadBalancerName'),
        hostname: row.text('DNSName'),
        scheme: row.text('Scheme'),
        vpcId: row.text('VpcId') || row.text('VPCId'),
        groups: row.texts('SecurityGroups'),
        isProtected: region.balancers.protected.has(idOf(row)),
        tags: tags.get(idOf(row)) ?? {},
      })),
      targetGroups: targetGroups.map((row) => ({
        id: idOf(row),
        name: row.text('TargetGroupName'),
        vpcId: row.text('VpcId'),
        port: Number(row.text('Port')),
        protocol: row.text('Protocol'),
        targetType: row.text('TargetType'),
        check: {
          protocol: row.text('HealthCheckProtocol'),
          port: row.text('HealthCheckPort'),
          interval: Number(row.text('HealthCheckIntervalSeconds')),
        },
        balancers: row.texts('LoadBalancerArns'),
        tags: tags.get(idOf(row)) ?? {},
      })),
      groups: groups.map((row) => ({
        id: row.text('groupId'),
        name: row.text('groupName'),
        description: row.text('groupDescription'),
        vpcId: row.text('vpcId'),
        tags: tagsIn(row.list('tagSet')),
      })),
      rules: rules.map((row) => ({
        id: row.text('securityGroupRuleId'),
        groupId: row.text('groupId'),
        isEgress: row.text('isEgress') === 'true',
        protocol: row.text('ipProtocol'),
        from: Number(row.text('fromPort')),
        to: Number(row.text('toPort')),
        source: sourceOf(row),
        description: row.text('description'),
      })),
      addresses: (await list('ec2', 'DescribeAddresses', 'addressesSet')).map((row) => ({
        id: row.text('allocationId'),
        address: row.text('publicIp'),
        interfaceId: row.text('networkInterfaceId') || undefined,
      })),
      interfaces: (await list('ec2', 'DescribeNetworkInterfaces', 'networkInterfaceSet')).map((row) => ({
        id: row.text('networkInterfaceId'),
        description: row.text('description'),
        vpcId: row.text('vpcId'),
        groups: row.list('groupSet').map((each) => each.text('groupId')),
      })),
    };
  });
}
