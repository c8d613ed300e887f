import type { LoadBalancer, TargetGroup } from '@aws-sdk/client-elastic-load-balancing-v2';
import { keyOf } from '../../../occm/stand-in/service.js';
import { tagList, tagMap, type Tags } from '../../clients.js';
import { ignoring, pages, portRules, sameMembers, type Account, type Group } from '../account.js';
import {
  digest,
  hashedName,
  healthCheck,
  listSetting,
  MANAGED_GROUP,
  managedGroupName,
  mapSetting,
  setting,
  sourceRanges,
  type Service,
  type ServicePort,
} from '../service.js';
import type { BackendGroup } from './backend-group.js';
import type { Bindings } from './bindings.js';
import type { Binding } from './crds.js';

const RESOURCE = 'service.k8s.aws/resource';
const FRONT_GROUP = 'ManagedLBSecurityGroup';
const TAGS_AT_A_TIME = 20;

type Tagged<T> = T & { id: string; tags: Tags };

/** One pass over a Service's resources, which it finds by their tags alone. What the pass does not claim is deleted. */
export class Stack {
  private balancers: Tagged<LoadBalancer>[] = [];
  private targetGroups: Tagged<TargetGroup>[] = [];
  private groups: Group[] = [];

  constructor(
    private readonly account: Account,
    private readonly bindings: Bindings,
    private readonly backend: BackendGroup,
    private readonly service: Service,
  ) {}

  /** Returns the hostname. */
  async deploy(): Promise<string> {
    const { account, service } = this;
    const allGroups = await this.load();
    const brought = listSetting(service, 'security-groups').map((wanted) => {
      const group = allGroups.find(({ id, tags }) => id === wanted || tags.Name === wanted);
      if (!group) throw new Error(`couldn't find the security group ${wanted}`);
      return group.id;
    });
    const managesRules =
      brought.length === 0 || setting(service, 'manage-backend-security-group-rules') === 'true';
    const shared =
      managesRules && account.settings.backendGroup ? await this.backend.take(service) : undefined;
    const front = brought.length > 0 ? brought : [await this.ensureFrontGroup()];
    const source = shared ?? (brought.length > 0 ? undefined : front[0]);

    const forwards = new Map<ServicePort, TargetGroup>();
    for (const port of service.spec.ports) forwards.set(port, await this.ensureTargetGroup(port));
    const balancer = await this.ensureBalancer(shared ? [...front, shared] : front);
    await this.ensureListeners(balancer.LoadBalancerArn, forwards);
    await this.bindings.set(
      service,
      [...forwards].map(([port, group]) => this.bindingOf(port, group, source)),
    );
    await this.deleteUnclaimed();
    if (!shared) await this.backend.release(service);
    return balancer.DNSName!;
  }

  async tearDown(): Promise<void> {
    await this.load();
    await this.deleteBalancers();
    await this.bindings.set(this.service, []);
    await this.deleteUnclaimed();
    await this.backend.release(this.service);
  }

  private get stackTags(): Tags {
    return {
      'elbv2.k8s.aws/cluster': this.account.settings.clusterName,
      'service.k8s.aws/stack': keyOf(this.service),
    };
  }

  private tagsFor(resource: string): Tags {
    return {
      ...mapSetting(this.service, 'additional-resource-tags'),
      ...this.stackTags,
      [RESOURCE]: resource,
    };
  }

  /** Returns every group of the VPC. */
  private async load(): Promise<Group[]> {
    const { account } = this;
    const isOurs = ({ tags }: { tags: Tags }) =>
      Object.entries(this.stackTags).every(([key, value]) => tags[key] === value);
    const ours = async <T extends { VpcId?: string }>(all: T[], idOf: (row: T) => string | undefined) => {
      const rows = all
        .filter(({ VpcId }) => VpcId === account.settings.cluster.vpc.id)
        .map((row) => ({ ...row, id: idOf(row)!, tags: {} as Tags }));
      for (let start = 0; start < rows.length; start += TAGS_AT_A_TIME) {
        const ResourceArns = rows.slice(start, start + TAGS_AT_A_TIME).map(({ id }) => id);
        for (const { ResourceArn, Tags } of (await account.elbv2.describeTags({ ResourceArns }))
          .TagDescriptions ?? [])
          rows.find(({ id }) => id === ResourceArn)!.tags = tagMap(Tags);
      }
      return rows.filter(isOurs);
    };
    const listing = await pages((Marker) => account.elbv2.describeLoadBalancers({ Marker }));
    this.balancers = await ours(
      listing.flatMap((page) => page.LoadBalancers ?? []),
      (row) => row.LoadBalancerArn,
    );
    this.targetGroups = await ours(await account.targetGroups(), (row) => row.TargetGroupArn);
    const groups = await account.groups();
    this.groups = groups.filter(isOurs);
    return groups;
  }

  /** Takes the resource off the list to delete, and removes the tags that the controller does not know. */
  private async claim<T extends { id: string; tags: Tags }>(
    list: T[],
    resource: string,
    fits: (each: T) => boolean = () => true,
  ): Promise<T | undefined> {
    const index = list.findIndex((each) => each.tags[RESOURCE] === resource && fits(each));
    if (index < 0) return undefined;
    const [found] = list.splice(index, 1);
    const { ec2, elbv2, settings } = this.account;
    const spared = [
      ...settings.externalTags,
      `kubernetes.io/cluster/${settings.clusterName}`,
      'kubernetes.io/service-name',
    ];
    const wanted = this.tagsFor(resource);
    const Tags = tagList(wanted).filter(
      ({ Key, Value }) => found.tags[Key] !== Value && !spared.includes(Key),
    );
    const TagKeys = Object.keys(found.tags).filter((key) => !(key in wanted) && !spared.includes(key));
    const [ids, isGroup] = [[found.id], found.id.startsWith('sg-')];
    if (Tags.length > 0)
      await (isGroup ? ec2.createTags({ Resources: ids, Tags }) : elbv2.addTags({ ResourceArns: ids, Tags }));
    if (TagKeys.length > 0)
      await (isGroup
        ? ec2.deleteTags({ Resources: ids, Tags: TagKeys.map((Key) => ({ Key })) })
        : elbv2.removeTags({ ResourceArns: ids, TagKeys }));
    return found;
  }

  private async ensureFrontGroup(): Promise<string> {
    const { account, service } = this;
    const name = managedGroupName(service, account.settings.clusterName);
    const group =
      (await this.claim(this.groups, FRONT_GROUP)) ??
      (await account.createGroup(name, MANAGED_GROUP, this.tagsFor(FRONT_GROUP)));
    const rules = service.spec.ports.flatMap(({ protocol, port }) =>
      portRules(protocol, [port], sourceRanges(service)),
    );
    await account.setRules(group, rules);
    return group.id;
  }

  private get check() {
    const { type, externalTrafficPolicy } = this.service.spec;
    const isLocal =
      targetTypeOf(this.service) === 'instance' &&
      type === 'LoadBalancer' &&
      externalTrafficPolicy === 'Local';
    return healthCheck(this.service, isLocal, 10);
  }

  /** A new port or health check changes a target group in place or not at all, so its name keeps the old hash. */
  private async ensureTargetGroup({
    port,
    nodePort,
    targetPort,
    protocol,
  }: ServicePort): Promise<TargetGroup> {
    const { account, service, check } = this;
    const { clusterName, cluster } = account.settings;
    const resource = `${keyOf(service)}:${port}`;
    const TargetType = targetTypeOf(service);
    const found = await this.claim(
      this.targetGroups,
      resource,
      (each) => each.TargetType === TargetType && each.Protocol === protocol,
    );
    if (found) {
      if (Object.entries(check).some(([key, value]) => found[key as keyof typeof check] !== value))
        await account.elbv2.modifyTargetGroup({ TargetGroupArn: found.id, ...check });
      return found;
    }
    const Port = TargetType === 'instance' ? nodePort : typeof targetPort === 'number' ? targetPort : 1;
    const hash = digest(
      'sha256',
      ...[clusterName, service.metadata.uid, Port, port, TargetType, protocol],
      ...[check.HealthCheckProtocol, check.HealthCheckIntervalSeconds],
    );
    const { TargetGroups } = await account.elbv2.createTargetGroup({
      Name: hashedName(service, hash),
      VpcId: cluster.vpc.id,
      Port,
      Protocol: protocol as 'TCP',
      TargetType,
      Tags: tagList(this.tagsFor(resource)),
      ...check,
    });
    return TargetGroups![0];
  }

  private async ensureBalancer(SecurityGroups: string[]): Promise<LoadBalancer> {
    const { account, service } = this;
    const { elbv2 } = account;
    const legacy = { true: 'internal', false: 'internet-facing' }[setting(service, 'internal') ?? ''];
    const Scheme = (setting(service, 'scheme') ??
      legacy ??
      this.balancers[0]?.Scheme ??
      'internal') as 'internal';
    let balancer: LoadBalancer | undefined = await this.claim(
      this.balancers,
      'LoadBalancer',
      (each) => each.Scheme === Scheme,
    );
    await this.deleteBalancers();
    if (!balancer) {
      const hash = digest('sha256', account.settings.clusterName, service.metadata.uid, Scheme);
      const { LoadBalancers } = await elbv2.createLoadBalancer({
        Name: setting(service, 'name') ?? hashedName(service, hash),
        Type: 'network',
        Scheme,
        SubnetMappings: account.subnetMappings(service),
        SecurityGroups,
        Tags: tagList(this.tagsFor('LoadBalancer')),
      });
      balancer = LoadBalancers![0];
    }
    const { LoadBalancerArn } = balancer;
    if (!sameMembers(balancer.SecurityGroups, SecurityGroups))
      await elbv2.setSecurityGroups({ LoadBalancerArn, SecurityGroups });
    const Attributes = tagList(mapSetting(service, 'attributes'));
    if (Attributes.length > 0) await elbv2.modifyLoadBalancerAttributes({ LoadBalancerArn, Attributes });
    return balancer;
  }

  private async ensureListeners(
    LoadBalancerArn: string | undefined,
    forwards: Map<ServicePort, TargetGroup>,
  ) {
    const { elbv2 } = this.account;
    const listeners = await this.account.listenersOf(LoadBalancerArn);
    for (const { ListenerArn, Port } of listeners)
      if (![...forwards.keys()].some(({ port }) => port === Port))
        await elbv2.deleteListener({ ListenerArn });
    for (const [{ port: Port, protocol }, { TargetGroupArn }] of forwards) {
      const wanted = {
        Port,
        Protocol: protocol as 'TCP',
        DefaultActions: [{ Type: 'forward' as const, TargetGroupArn }],
      };
      const listener = listeners.find((each) => each.Port === Port);
      if (!listener)
        await elbv2.createListener({ LoadBalancerArn, ...wanted, Tags: tagList(this.tagsFor(String(Port))) });
      else if (listener.DefaultActions![0].TargetGroupArn !== TargetGroupArn)
        await elbv2.modifyListener({ ListenerArn: listener.ListenerArn, ...wanted });
    }
  }

  private bindingOf(
    { port, nodePort, targetPort, protocol }: ServicePort,
    group: TargetGroup,
    groupID?: string,
  ) {
    const targetType = targetTypeOf(this.service);
    const traffic = targetType === 'instance' ? nodePort! : targetPort!;
    const checked = Number(this.check.HealthCheckPort) || traffic;
    const ports = [{ protocol, port: traffic }];
    if (protocol !== 'TCP' || checked !== traffic) ports.push({ protocol: 'TCP', port: checked });
    const spec: Binding['spec'] = {
      targetGroupARN: group.TargetGroupArn!,
      targetType,
      serviceRef: { name: this.service.metadata.name, port },
      ...(groupID && { networking: { ingress: [{ from: [{ securityGroup: { groupID } }], ports }] } }),
    };
    return { name: group.TargetGroupName!, spec };
  }

  /** It lifts any deletion protection that is in its way. */
  private async deleteBalancers(): Promise<void> {
    const { elbv2 } = this.account;
    for (const { LoadBalancerArn } of this.balancers) {
      if (await elbv2.deleteLoadBalancer({ LoadBalancerArn }).catch(ignoring('OperationNotPermitted')))
        continue;
      const Attributes = tagList({ 'deletion_protection.enabled': 'false' });
      await elbv2.modifyLoadBalancerAttributes({ LoadBalancerArn, Attributes });
      await elbv2.deleteLoadBalancer({ LoadBalancerArn });
    }
  }

  private async deleteUnclaimed(): Promise<void> {
    const { account } = this;
    for (const { TargetGroupArn } of this.targetGroups)
      await account.patiently('ResourceInUse', () => account.elbv2.deleteTargetGroup({ TargetGroupArn }));
    for (const { id } of this.groups) await account.deleteGroup(id);
  }
}

export const targetTypeOf = (service: Service): 'ip' | 'instance' =>
  setting(service, 'type') === 'nlb-ip' || setting(service, 'nlb-target-type') === 'ip' ? 'ip' : 'instance';
