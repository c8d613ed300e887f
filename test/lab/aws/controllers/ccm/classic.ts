import { keyOf } from '../../../occm/stand-in/service.js';
import { tagList } from '../../clients.js';
import { ignoring, sameMembers, type Group, type Instance } from '../account.js';
import { listSetting } from '../service.js';
import { Balancer } from './balancer.js';

export class Classic extends Balancer {
  async find() {
    const listing = this.account.elb.describeLoadBalancers({ LoadBalancerNames: [this.name] });
    return (await listing.catch(ignoring('LoadBalancerNotFound')))?.LoadBalancerDescriptions?.[0];
  }

  async ensure(instances: Instance[]): Promise<string> {
    const { account, service, name: LoadBalancerName } = this;
    const { elb } = account;
    const SecurityGroups = listSetting(service, 'security-groups');
    if (SecurityGroups.length === 0) {
      const description = `Security group for Kubernetes ELB ${this.name} (${keyOf(service)})`;
      const group = await this.ensureGroup(`k8s-elb-${this.name}`, description);
      await this.openPorts(group);
      SecurityGroups.push(group.id);
    }
    SecurityGroups.push(...listSetting(service, 'extra-security-groups'));

    const Listeners = service.spec.ports.map(({ protocol, port, nodePort }) => ({
      Protocol: protocol,
      LoadBalancerPort: port,
      InstancePort: nodePort,
    }));
    let balancer = await this.find();
    if (balancer) {
      const attached = balancer.SecurityGroups ?? [];
      if (!sameMembers(attached, SecurityGroups)) {
        await elb.applySecurityGroupsToLoadBalancer({ LoadBalancerName, SecurityGroups });
        await this.dropGroups(attached.filter((id) => !SecurityGroups.includes(id)));
      }
      const present = balancer.ListenerDescriptions!.map((each) => each.Listener!);
      const ports = (all: typeof present) =>
        all.map((each) => `${each.LoadBalancerPort}:${each.InstancePort}`);
      if (!sameMembers(ports(present), ports(Listeners))) {
        const LoadBalancerPorts = present.map((each) => each.LoadBalancerPort!);
        await elb.deleteLoadBalancerListeners({ LoadBalancerName, LoadBalancerPorts });
        await elb.createLoadBalancerListeners({ LoadBalancerName, Listeners });
      }
      // Unlike at creation, these overwrite the controller's own.
      const Tags = tagList(this.additionalTags);
      if (Tags.length > 0) await elb.addTags({ LoadBalancerNames: [this.name], Tags });
    } else {
      const Subnets = account.settings.cluster.vpc.subnets.map(({ id }) => id);
      const { scheme: Scheme, tags: Tags } = this;
      await elb.createLoadBalancer({ LoadBalancerName, Listeners, Subnets, SecurityGroups, Scheme, Tags });
      balancer = await this.find();
      if (!balancer) throw new Error('the new load balancer cannot be found');
    }

    await this.admit(SecurityGroups[0], await account.groups(), instances, false);
    const present = balancer.Instances ?? [];
    const missing = instances.filter(({ id }) => !present.some((each) => each.InstanceId === id));
    const stale = present.filter((each) => !instances.some(({ id }) => each.InstanceId === id));
    const Instances = missing.map(({ id }) => ({ InstanceId: id }));
    if (missing.length > 0) await elb.registerInstancesWithLoadBalancer({ LoadBalancerName, Instances });
    if (stale.length > 0)
      await elb.deregisterInstancesFromLoadBalancer({ LoadBalancerName, Instances: stale });
    return balancer.DNSName!;
  }

  async delete(): Promise<void> {
    const { account } = this;
    const balancer = await this.find();
    if (!balancer) return;
    const groups = await account.groups();
    const doomed = this.groupsToDelete(balancer.SecurityGroups, groups).map(({ id }) => id);
    const [first] = balancer.SecurityGroups!;
    await this.admit(first, groups, [], doomed.includes(first));
    await account.elb.deleteLoadBalancer({ LoadBalancerName: this.name });
    for (const id of doomed) await account.deleteGroup(id);
  }

  /** It knows only the rule for all protocols. A narrower one from the same group stays, and holds that group. */
  private async admit(
    source: string,
    groups: Group[],
    instances: Instance[],
    isDoomed: boolean,
  ): Promise<void> {
    const { account } = this;
    const open = account.nodeGroups(instances, groups);
    for (const group of groups) {
      const hasRule = group.rules.some((rule) => rule.source === source);
      if (open.includes(group))
        await account.setRules(group, hasRule ? [] : [{ protocol: '-1', source }], () => false);
      else if (isDoomed || account.isOfCluster(group))
        await account.setRules(group, [], (rule) => rule.source === source && rule.protocol === '-1');
    }
  }
}
