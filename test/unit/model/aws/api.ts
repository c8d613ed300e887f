/** Answers the calls of Mooring's real AWS client from the VPC, with the truth left out. */
import { Account } from '../../../../src/clouds/aws/account.js';
import type { Login } from '../../../../src/clouds/aws/api.js';
import { AwsSession } from '../../../../src/clouds/aws/session.js';
import type { Access } from '../visible.js';
import type { Thing } from '../world.js';
import { BALANCER, CLASSIC, GROUP, INTERFACE, Refused, RULE, TARGETS, type Item, type Vpc } from './vpc.js';

const VPC = 'vpc-1';
const ACCOUNT = '111111111111';

type Input = Partial<Record<string, string[]>>;
type Calls = Record<string, (input: Input) => object>;

const NOT_FOUND: Record<string, string> = {
  [CLASSIC]: 'LoadBalancerNotFound',
  [BALANCER]: 'LoadBalancerNotFound',
  [TARGETS]: 'TargetGroupNotFound',
  [GROUP]: 'InvalidGroup.NotFound',
  [RULE]: 'InvalidSecurityGroupRuleId.NotFound',
};

const tagsOf = ({ labels }: Item) => Object.entries(labels).map(([Key, Value]) => ({ Key, Value }));

/** One process's access. `onDelete` hears only of the deletes that AWS carries out. */
export function accessTo(vpc: Vpc, onDelete: (thing: Thing) => void = () => {}): Access {
  let current: Access;
  const accounts = new Map<string, Account>();
  const client = (calls: Calls) => ({
    async send(command: { input: Input }) {
      const name = command.constructor.name.replace(/Command$/, '');
      if (name.startsWith('Describe')) current.onRead?.();
      return calls[name]!(command.input);
    },
  });
  const logIn = (project: string) => {
    const { elb, elbv2, ec2 } = callsOn(vpc, project === ACCOUNT, onDelete);
    const clients = { elb: client(elb), elbv2: client(elbv2), ec2: client(ec2) };
    return new Account({ project, region: 'one', vpcId: VPC, ...clients } as unknown as Login);
  };
  const clock = { now: () => vpc.now, monotonic: () => vpc.now, sleep: async () => {} };
  return {
    onDelete,
    onTag() {},
    connect(access) {
      const { project = ACCOUNT } = (current = access);
      if (!accounts.has(project)) accounts.set(project, logIn(project));
      return new AwsSession(accounts.get(project)!, clock, () => vpc.skew);
    },
  };
}

function callsOn(vpc: Vpc, isOurAccount: boolean, onDelete: (item: Item) => void) {
  const select = (kind: string, ids?: string[] | string) => {
    const all = isOurAccount ? vpc.ofKind(kind) : [];
    if (!ids) return all;
    return [ids].flat().map((id) => {
      const item = all.find((each) => (kind === CLASSIC ? each.name : each.id) === id);
      if (!item) throw new Refused(NOT_FOUND[kind]!);
      return item;
    });
  };
  const remove = (kind: string, id: string[] | string | undefined) => {
    const [item] = select(kind, id ?? 'none');
    if (!vpc.refusal(item!)) onDelete(item!);
    vpc.remove(item!);
    return {};
  };
  const balancerRow = ({ name, address, madeAt, uses }: Item) => ({
    ...{ LoadBalancerName: name, DNSName: address },
    ...{ CreatedTime: new Date(madeAt + vpc.skew), SecurityGroups: uses },
  });
  const interfaces = () => [
    ...select(INTERFACE),
    ...[vpc.home, vpc.neighbour].flatMap((cluster) =>
      cluster.nodes.map(({ server, address }) => ({
        ...{ id: `eni${server.slice(1)}`, description: '', parent: server, address },
        uses: [vpc.nodeGroupOf(cluster).id],
      })),
    ),
  ];

  const elb: Calls = {
    DescribeLoadBalancers: ({ LoadBalancerNames }) => ({
      LoadBalancerDescriptions: select(CLASSIC, LoadBalancerNames).map((item) => ({
        ...balancerRow(item),
        VPCId: VPC,
        Instances: item.targets.map((InstanceId) => ({ InstanceId })),
      })),
    }),
    DescribeTags: ({ LoadBalancerNames }) => ({
      TagDescriptions: select(CLASSIC, LoadBalancerNames).map((item) => ({
        LoadBalancerName: item.name,
        Tags: tagsOf(item),
      })),
    }),
    DeleteLoadBalancer: ({ LoadBalancerName }) => remove(CLASSIC, LoadBalancerName),
  };
  const elbv2: Calls = {
    DescribeLoadBalancers: ({ LoadBalancerArns }) => ({
      LoadBalancers: select(BALANCER, LoadBalancerArns).map((item) => ({
        ...balancerRow(item),
        ...{ LoadBalancerArn: item.id, Type: item.type ?? 'network', VpcId: VPC },
      })),
    }),
    DescribeTargetGroups: ({ TargetGroupArns }) => ({
      TargetGroups: select(TARGETS, TargetGroupArns).map(({ id, name, parent, port, type }) => ({
        ...{
          TargetGroupArn: id,
          TargetGroupName: name,
          VpcId: VPC,
          LoadBalancerArns: parent ? [parent] : [],
        },
        ...{ Port: port, Protocol: 'TCP', TargetType: type },
        ...{ HealthCheckProtocol: 'TCP', HealthCheckIntervalSeconds: 10 },
      })),
    }),
    DescribeTags: ({ ResourceArns = [] }) => ({
      TagDescriptions: select(
        ResourceArns[0]?.includes(':targetgroup/') ? TARGETS : BALANCER,
        ResourceArns,
      ).map((item) => ({ ResourceArn: item.id, Tags: tagsOf(item) })),
    }),
    DescribeLoadBalancerAttributes: ({ LoadBalancerArn }) => ({
      Attributes: select(BALANCER, LoadBalancerArn).map(({ isProtected = false }) => ({
        Key: 'deletion_protection.enabled',
        Value: String(isProtected),
      })),
    }),
    DescribeTargetHealth: ({ TargetGroupArn }) => ({
      TargetHealthDescriptions: select(TARGETS, TargetGroupArn)[0]!.targets.map((Id) => ({ Target: { Id } })),
    }),
    DeleteLoadBalancer: ({ LoadBalancerArn }) => remove(BALANCER, LoadBalancerArn),
    DeleteTargetGroup: ({ TargetGroupArn }) => remove(TARGETS, TargetGroupArn),
  };
  const ec2: Calls = {
    DescribeSecurityGroups: ({ GroupIds }) => ({
      SecurityGroups: select(GROUP, GroupIds).map((item) => ({
        ...{ GroupId: item.id, GroupName: item.name, Description: item.description },
        ...{ VpcId: VPC, Tags: tagsOf(item) },
      })),
    }),
    DescribeSecurityGroupRules: ({ SecurityGroupRuleIds }) => ({
      SecurityGroupRules: select(RULE, SecurityGroupRuleIds).map((item) => ({
        ...{ SecurityGroupRuleId: item.id, GroupId: item.parent, IsEgress: false },
        ...{ IpProtocol: item.protocol, FromPort: item.port, ToPort: item.port, CidrIpv4: item.range },
        ReferencedGroupInfo: item.uses[0] && { GroupId: item.uses[0] },
        ...{ Description: item.description, Tags: tagsOf(item) },
      })),
    }),
    DescribeNetworkInterfaces: () => ({
      NetworkInterfaces: interfaces().map(({ id, description, parent, address, uses }) => ({
        ...{ NetworkInterfaceId: id, Description: description, VpcId: VPC },
        Attachment: { InstanceId: parent?.startsWith('i-') ? parent : undefined },
        Groups: uses.map((GroupId) => ({ GroupId })),
        PrivateIpAddresses: address ? [{ PrivateIpAddress: address }] : [],
      })),
    }),
    RevokeSecurityGroupIngress: ({ SecurityGroupRuleIds }) => remove(RULE, SecurityGroupRuleIds),
    DeleteSecurityGroup: ({ GroupId }) => remove(GROUP, GroupId),
  };
  return { elb, elbv2, ec2 };
}
