import { tagList, type AwsCluster, type AwsLab, type Inventory, type Tags } from '../../../lab/aws/index.js';

type Identified = { id: string };

export interface RuleOptions {
  /** A range, or a group's ID. */
  source: string;
  /** Every protocol, if absent. */
  port?: number;
  description?: string;
}

/** Someone with the account's credentials, at work in the cluster's VPC. */
export class Person {
  constructor(
    private readonly aws: AwsLab,
    private readonly cluster: AwsCluster,
  ) {}

  async createGroup(name: string, tags?: Tags, description?: string): Promise<Identified> {
    return { id: await this.aws.createGroup(this.cluster.vpc, name, tags, description) };
  }

  async addRule(group: Identified, { source, port, description: Description }: RuleOptions) {
    const from = source.startsWith('sg-')
      ? { UserIdGroupPairs: [{ GroupId: source, Description }] }
      : { IpRanges: [{ CidrIp: source, Description }] };
    const { SecurityGroupRules } = await this.aws.ec2.authorizeSecurityGroupIngress({
      GroupId: group.id,
      IpPermissions: [{ IpProtocol: port ? 'tcp' : '-1', FromPort: port, ToPort: port, ...from }],
    });
    const id = SecurityGroupRules![0].SecurityGroupRuleId!;
    return { id, remove: () => this.removeRule(group.id, id) };
  }

  async createInterface(group: Identified) {
    const { ec2 } = this.aws;
    const { NetworkInterface } = await ec2.createNetworkInterface({
      SubnetId: this.cluster.vpc.subnets[0].id,
      Groups: [group.id],
      Description: 'a bastion',
    });
    const id = NetworkInterface!.NetworkInterfaceId!;
    return { id, remove: () => ec2.deleteNetworkInterface({ NetworkInterfaceId: id }) };
  }

  async allocateAddress(): Promise<Identified> {
    return { id: (await this.aws.ec2.allocateAddress({ Domain: 'vpc' })).AllocationId! };
  }

  async createTargetGroup(Name: string, tags: Tags = { team: 'web' }): Promise<Identified> {
    const { TargetGroups } = await this.aws.elbv2.createTargetGroup({
      Name,
      VpcId: this.cluster.vpc.id,
      Port: 8443,
      Protocol: 'TCP',
      TargetType: 'instance',
      Tags: tagList(tags),
    });
    return { id: TargetGroups![0].TargetGroupArn! };
  }

  async createBalancer(Name: string, Type: 'network' | 'application', groups: Identified[], tags: Tags) {
    const { LoadBalancers } = await this.aws.elbv2.createLoadBalancer({
      Name,
      Type,
      Subnets: this.cluster.vpc.subnets.map(({ id }) => id),
      SecurityGroups: groups.map(({ id }) => id),
      Tags: tagList(tags),
    });
    return { id: LoadBalancers![0].LoadBalancerArn!, hostname: LoadBalancers![0].DNSName! };
  }

  async forward(balancer: Identified, targetGroup: Identified) {
    await this.aws.elbv2.createListener({
      LoadBalancerArn: balancer.id,
      Port: 8443,
      Protocol: 'TCP',
      DefaultActions: [{ Type: 'forward', TargetGroupArn: targetGroup.id }],
    });
  }

  async setProtection({ id }: Identified, isOn: boolean) {
    const Attributes = tagList({ 'deletion_protection.enabled': String(isOn) });
    await this.aws.elbv2.modifyLoadBalancerAttributes({ LoadBalancerArn: id, Attributes });
  }

  async tag({ id }: Identified, tags: Tags) {
    const { ec2, elb, elbv2 } = this.aws;
    const Tags = tagList(tags);
    if (id.startsWith('sg-')) await ec2.createTags({ Resources: [id], Tags });
    else if (id.startsWith('arn:')) await elbv2.addTags({ ResourceArns: [id], Tags });
    else await elb.addTags({ LoadBalancerNames: [id], Tags });
  }

  async deleteBalancer({ id }: Identified) {
    const { elb, elbv2 } = this.aws;
    if (id.startsWith('arn:')) await elbv2.deleteLoadBalancer({ LoadBalancerArn: id });
    else await elb.deleteLoadBalancer({ LoadBalancerName: id });
  }

  /** moto leaves a terminated instance its interface, which AWS does not. */
  async terminate({ id }: Identified) {
    const { ec2 } = this.aws;
    const Filters = [{ Name: 'attachment.instance-id', Values: [id] }];
    const { NetworkInterfaces = [] } = await ec2.describeNetworkInterfaces({ Filters });
    await ec2.terminateInstances({ InstanceIds: [id] });
    const left = new Set((await this.aws.inventory()).interfaces.map((each) => each.id));
    for (const { NetworkInterfaceId } of NetworkInterfaces)
      if (left.has(NetworkInterfaceId!)) await ec2.deleteNetworkInterface({ NetworkInterfaceId });
  }

  /** Deletes all that the account did not have then. */
  async restore(then: Inventory) {
    const { aws } = this;
    const { ec2, elbv2 } = aws;
    const old = new Set(Object.values(then).flatMap((all: Identified[]) => all.map(({ id }) => id)));
    const newer = <T extends Identified>(all: T[]) => all.filter(({ id }) => !old.has(id));
    aws.settings.lingerMs = 0;
    for (const balancer of newer((await aws.inventory()).balancers)) {
      aws.setEndpointService(balancer.id, false);
      if (balancer.isProtected) await this.setProtection(balancer, false);
      await this.deleteBalancer(balancer);
    }
    const { targetGroups, rules, interfaces, groups, addresses } = await aws.inventory();
    for (const { id } of newer(targetGroups)) await elbv2.deleteTargetGroup({ TargetGroupArn: id });
    for (const { id, groupId, source } of newer(rules))
      if (old.has(groupId) || source.startsWith('sg-')) await this.removeRule(groupId, id);
    for (const { id } of newer(interfaces)) await ec2.deleteNetworkInterface({ NetworkInterfaceId: id });
    for (const { id } of newer(groups)) await ec2.deleteSecurityGroup({ GroupId: id });
    for (const { id } of newer(addresses)) await ec2.releaseAddress({ AllocationId: id });
  }

  private removeRule(GroupId: string, id: string) {
    return this.aws.ec2.revokeSecurityGroupIngress({ GroupId, SecurityGroupRuleIds: [id] });
  }
}
