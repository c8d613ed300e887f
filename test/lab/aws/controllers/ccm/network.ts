import type { TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { ignoring, portRules, sameMembers, type Group, type Instance, type Rule } from '../account.js';
import {
  digest,
  hashedName,
  healthCheck,
  listSetting,
  MANAGED_GROUP,
  managedGroupName,
  sourceRanges,
  type ServicePort,
} from '../service.js';
import { Balancer, PATH_MTU } from './balancer.js';

const RULE = 'kubernetes.io/rule/nlb';

export class Network extends Balancer {
  async find() {
    const listing = this.account.elbv2.describeLoadBalancers({ Names: [this.name] });
    const found = (await listing.catch(ignoring('LoadBalancerNotFound')))?.LoadBalancers;
    return found?.find(({ Type }) => Type === 'network');
  }

  async ensure(instances: Instance[]): Promise<string> {
    const { account, service } = this;
    const { managesNlbGroups, clusterNameFlag } = account.settings;
    let balancer = await this.find();
    const attached = balancer?.SecurityGroups ?? [];

    // One that was made with no group can never have one.
    const choosesGroups = managesNlbGroups && (!balancer || attached.length > 0);
    const brought = listSetting(service, 'security-groups');
    const own =
      choosesGroups && brought.length === 0
        ? await this.ensureGroup(managedGroupName(service, clusterNameFlag), MANAGED_GROUP)
        : undefined;
    const SecurityGroups = own ? [own.id] : choosesGroups ? brought : attached;

    if (!balancer) {
      const { LoadBalancers } = await account.elbv2.createLoadBalancer({
        Name: this.name,
        Type: 'network',
        Scheme: this.scheme,
        SubnetMappings: account.subnetMappings(service),
        SecurityGroups: SecurityGroups.length > 0 ? SecurityGroups : undefined,
        Tags: this.tags,
      });
      balancer = LoadBalancers![0];
    } else if (!sameMembers(attached, SecurityGroups))
      await account.elbv2.setSecurityGroups({ LoadBalancerArn: balancer.LoadBalancerArn, SecurityGroups });

    await this.ensureListeners(balancer.LoadBalancerArn!, instances);
    if (own) await this.openPorts(own);
    await this.dropGroups(attached.filter((id) => !SecurityGroups.includes(id))).catch(() => undefined);
    await this.admit(instances);
    return balancer.DNSName!;
  }

  async delete(): Promise<void> {
    const { account } = this;
    const balancer = await this.find();
    if (!balancer) return;
    const { LoadBalancerArn, SecurityGroups = [] } = balancer;
    const targetGroups = await account.targetGroups(LoadBalancerArn);
    const groups = SecurityGroups.length > 0 ? await account.groups() : [];
    await account.elbv2.deleteLoadBalancer({ LoadBalancerArn });
    for (const { TargetGroupArn } of targetGroups) await account.elbv2.deleteTargetGroup({ TargetGroupArn });
    await this.admit([]);
    for (const group of this.groupsToDelete(SecurityGroups, groups))
      if (this.isOwned(group)) await account.deleteGroup(group.id);
  }

  private get check() {
    return healthCheck(this.service, this.service.spec.externalTrafficPolicy === 'Local', 30);
  }

  private async ensureListeners(LoadBalancerArn: string, instances: Instance[]): Promise<void> {
    const { account, check } = this;
    const { elbv2 } = account;
    const listeners = new Set(await account.listenersOf(LoadBalancerArn));
    const attached = await account.targetGroups(LoadBalancerArn);
    for (const port of this.service.spec.ports) {
      const [Port, Protocol] = [port.port, port.protocol as 'TCP'];
      const listener = [...listeners].find((each) => each.Port === Port && each.Protocol === Protocol);
      const fits = (group: TargetGroup) =>
        group.Port === port.nodePort &&
        group.HealthCheckProtocol === check.HealthCheckProtocol &&
        group.HealthCheckIntervalSeconds === check.HealthCheckIntervalSeconds;
      const kept = listener && attached.find(fits);
      const { TargetGroupArn } = kept ?? (await this.createTargetGroup(port));
      await account.setTargets(TargetGroupArn, instances, port.nodePort);
      const DefaultActions = [{ Type: 'forward' as const, TargetGroupArn }];
      if (!listener)
        await elbv2.createListener({ LoadBalancerArn, Port, Protocol, DefaultActions, Tags: this.tags });
      else if (!kept) {
        await elbv2.modifyListener({ ListenerArn: listener.ListenerArn, Port, Protocol, DefaultActions });
        await elbv2.deleteTargetGroup({ TargetGroupArn: listener.DefaultActions![0].TargetGroupArn });
      }
      listeners.delete(listener!);
    }
    for (const { ListenerArn, DefaultActions } of listeners) {
      await elbv2.deleteListener({ ListenerArn });
      await elbv2.deleteTargetGroup({ TargetGroupArn: DefaultActions![0].TargetGroupArn });
    }
  }

  private async createTargetGroup({ port, nodePort, protocol }: ServicePort): Promise<TargetGroup> {
    const { account, service, check } = this;
    const { clusterName, cluster, hashesAddressFamily } = account.settings;
    const { namespace, name } = service.metadata;
    const hash = digest(
      'sha1',
      ...[clusterName, namespace, name, port, nodePort, protocol, 'instance'],
      ...[check.HealthCheckProtocol, check.HealthCheckIntervalSeconds, hashesAddressFamily ? 'ipv4' : ''],
    );
    const { TargetGroups } = await account.elbv2.createTargetGroup({
      Name: hashedName(service, hash),
      VpcId: cluster.vpc.id,
      Port: nodePort,
      Protocol: protocol as 'TCP',
      TargetType: 'instance',
      Tags: this.tags,
      ...check,
    });
    return TargetGroups![0];
  }

  /** It opens a node's group whether or not that has the cluster's tag, but closes only those that have. */
  private async admit(instances: Instance[]): Promise<void> {
    const { account, service, check } = this;
    const groups = await account.groups();
    const open = account.nodeGroups(instances, groups);
    const ports = service.spec.ports.map(({ nodePort }) => nodePort!);
    const checkPorts = check.HealthCheckPort === 'traffic-port' ? ports : [Number(check.HealthCheckPort)];
    const [{ protocol }] = service.spec.ports;
    const sources = sourceRanges(service);
    const subnets = account.settings.cluster.vpc.subnets.map(({ cidr }) => cidr);
    const isOpenToChecks =
      sources.join() === '0.0.0.0/0' && protocol === 'TCP' && ports.join() === checkPorts.join();

    const set = (group: Group, description: string, rules: Rule[]) =>
      account.setRules(
        group,
        rules.map((rule) => ({ ...rule, description })),
        (rule) => rule.description === description,
      );
    for (const group of groups.filter((each) => open.includes(each) || account.isOfCluster(each))) {
      const isOpen = open.includes(group);
      const before = JSON.stringify(group.rules);
      if (!isOpen || !isOpenToChecks)
        await set(group, `${RULE}/health=${this.name}`, isOpen ? portRules('tcp', checkPorts, subnets) : []);
      await set(group, `${RULE}/client=${this.name}`, isOpen ? portRules(protocol, ports, sources) : []);
      if (JSON.stringify(group.rules) === before) continue;
      const clients = group.rules.filter(({ description }) => description?.includes(`${RULE}/client`));
      await set(
        group,
        `${RULE}/mtu`,
        clients.map(({ source }) => ({ ...PATH_MTU, source })),
      );
    }
  }
}
