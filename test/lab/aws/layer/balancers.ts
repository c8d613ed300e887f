import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Interfaces } from './interfaces.js';
import type { Store } from './store.js';
import { notFound, Refusal, structuresOf, success, valuesOf, type Params, type Query } from './wire.js';
import type { Xml } from './xml.js';

const MAX_TAGGED = 20;
/** moto pages load balancers by 50 unless it is told otherwise. */
const ONE_PAGE = { PageSize: '100000' };
const FIRST_HEALTH_CHECK = { Interval: 30, Timeout: 5, UnhealthyThreshold: 2, HealthyThreshold: 10 };
const TARGET_GROUP_SETTINGS = [
  'Protocol',
  'Port',
  'VpcId',
  'TargetType',
  'HealthCheckProtocol',
  'HealthCheckPort',
  'HealthCheckIntervalSeconds',
];

interface Balancer {
  name: string;
  hostname: string;
  scheme: string;
  /** What a repeated create must agree on. */
  settings: unknown;
  /** Elastic IPs, by subnet. */
  allocations: Record<string, string | undefined>;
}

/** Both versions of Elastic Load Balancing, where AWS differs from moto. A classic one's ID is its name. */
export class Balancers {
  readonly heldByEndpointService = new Set<string>();
  readonly protected = new Set<string>();
  private readonly balancers = new Map<string, Balancer>();
  /** The target groups that each listener or listener's rule forwards to, by its ARN. */
  private readonly forwards = new Map<string, string[]>();

  constructor(
    private readonly store: Store,
    private readonly interfaces: Interfaces,
  ) {}

  async answer(query: Query): Promise<Xml> {
    const { api, action, params } = query;
    const id = params.LoadBalancerArn ?? params.LoadBalancerName;
    const forward = (sent = params) => this.store.ask(api, action, sent);
    switch (action) {
      case 'CreateLoadBalancer':
        return this.create(query);
      case 'DescribeLoadBalancers': {
        const reply = await forward({ ...params, ...ONE_PAGE });
        for (const row of reply.list(api === 'elb' ? 'LoadBalancerDescriptions' : 'LoadBalancers'))
          this.reshape(row);
        return reply;
      }
      case 'DeleteLoadBalancer':
        this.refuseIfHeld(id);
        return this.after(forward(), () => this.forget(id));
      case 'SetSecurityGroups':
      case 'ApplySecurityGroupsToLoadBalancer':
        return this.after(forward(), () => this.interfaces.setGroups(id, groupsIn(params)));
      case 'ModifyLoadBalancerAttributes':
        return this.after(forward(), () => {
          for (const { Key, Value } of structuresOf(params, 'Attributes.member'))
            if (Key === 'deletion_protection.enabled')
              this.protected[Value === 'true' ? 'add' : 'delete'](id);
        });
      case 'CreateTargetGroup':
        return this.createTargetGroup(query);
      case 'DescribeTargetGroups':
        return this.describeTargetGroups(params);
      case 'DeleteTargetGroup':
        return (await this.targetGroupArns()).includes(params.TargetGroupArn) ? forward() : success(query);
      case 'DescribeListeners': {
        const reply = await forward();
        for (const row of reply.list('Listeners'))
          if (!['TLS', 'HTTPS'].includes(row.text('Protocol'))) row.set({ SslPolicy: undefined });
        return reply;
      }
      case 'CreateListener':
      case 'ModifyListener':
      case 'CreateRule':
      case 'ModifyRule':
        return this.setForwards(query);
      case 'DeleteListener':
      case 'DeleteRule':
        return this.after(forward(), () => this.dropForwards(params.ListenerArn ?? params.RuleArn));
      case 'DescribeTags':
        await this.refuseBadBatch(params);
        return forward();
      default:
        return forward();
    }
  }

  /** A target group can be asked for by name, and so can a load balancer. */
  nameOf(id: string): string | undefined {
    return this.balancers.get(id)?.name ?? id.match(/:targetgroup\/([^/]+)/)?.[1];
  }

  private async after(reply: Promise<Xml>, effect: () => void): Promise<Xml> {
    await reply;
    effect();
    return reply;
  }

  private async create(query: Query): Promise<Xml> {
    const { api, action, params } = query;
    const name = params.Name ?? params.LoadBalancerName;
    const scheme = params.Scheme ?? 'internet-facing';
    const subnets = valuesOf(params, 'Subnets.member.\\d+|SubnetMappings.*SubnetId').sort();
    const groups = groupsIn(params);
    const settings = [params.Type, scheme, subnets, groups.toSorted()];

    const isOfThisApi = (id: string) => id.startsWith('arn:') === (api === 'elbv2');
    const [firstId, first] =
      [...this.balancers].find(([id, each]) => isOfThisApi(id) && each.name === name) ?? [];
    if (first && !isDeepStrictEqual(first.settings, settings))
      throw new Refusal('DuplicateLoadBalancerName', `A load balancer named '${name}' has other settings`);
    if (first) return this.created(query, firstId!);

    const mappings = structuresOf(params, 'SubnetMappings.member');
    const allocations = Object.fromEntries(mappings.map((each) => [each.SubnetId, each.AllocationId]));
    if (Object.values(allocations).some((each) => each && this.interfaces.holding(each)))
      throw new Refusal('ResourceInUse', 'The allocation IDs are not available for use');
    const known = (await this.store.ask('ec2', 'DescribeSecurityGroups')).list('securityGroupInfo');
    if (groups.some((group) => !known.some((row) => row.text('groupId') === group)))
      throw new Refusal('InvalidSecurityGroup', 'One or more security groups are invalid');

    const id = (await this.store.ask(api, action, params)).find('LoadBalancerArn')?.value ?? name;
    const { region } = this.store;
    const hostname =
      params.Type === 'network'
        ? `${name}-${id.split('/').at(-1)}.elb.${region}.amazonaws.com`
        : `${scheme === 'internal' ? 'internal-' : ''}${name}-${randomInt(1e9, 2e9)}.${region}.elb.amazonaws.com`;
    this.balancers.set(id, { name, hostname, scheme, settings, allocations });
    await this.interfaces.attach(id, subnets, groups, allocations);
    return this.created(query, id);
  }

  private async created(query: Query, id: string): Promise<Xml> {
    if (query.api === 'elb') return success(query, { DNSName: this.balancers.get(id)!.hostname });
    const params = { 'LoadBalancerArns.member.1': id };
    const listing = await this.answer({ api: 'elbv2', action: 'DescribeLoadBalancers', params });
    return withRows(query, 'LoadBalancers', listing.list('LoadBalancers'));
  }

  private reshape(row: Xml): void {
    const arn = row.text('LoadBalancerArn');
    const { hostname, scheme, allocations } = this.balancers.get(arn || row.text('LoadBalancerName'))!;
    row.set({ DNSName: hostname, Scheme: scheme });
    if (!arn) {
      // On AWS a classic one has a health check from the start, and cloud-provider-aws crashes without it.
      const Target = `TCP:${row.find('InstancePort')?.value}`;
      if (!row.child('HealthCheck')) row.set({ HealthCheck: { Target, ...FIRST_HEALTH_CHECK } });
      return void row.set({ CanonicalHostedZoneName: hostname });
    }
    row.set({ State: { Code: 'active' } });
    for (const zone of row.list('AvailabilityZones')) {
      const AllocationId = allocations[zone.text('SubnetId')];
      zone.set({ LoadBalancerAddresses: AllocationId ? [{ AllocationId }] : [] });
    }
  }

  private refuseIfHeld(id: string): void {
    if (this.protected.has(id))
      throw new Refusal(
        'OperationNotPermitted',
        `Load balancer '${id}' cannot be deleted because deletion protection is enabled`,
      );
    if (this.heldByEndpointService.has(id))
      throw new Refusal(
        'ResourceInUse',
        `Load balancer '${id}' cannot be deleted because it is currently associated with another service`,
      );
  }

  private forget(id: string): void {
    this.balancers.delete(id);
    this.interfaces.detach(id);
    if (id.startsWith('arn:')) this.dropForwards(id);
  }

  private async createTargetGroup(query: Query): Promise<Xml> {
    const { params } = query;
    const rows = (await this.describeTargetGroups({})).list('TargetGroups');
    const first = rows.find((row) => row.text('TargetGroupName') === params.Name);
    if (first && TARGET_GROUP_SETTINGS.every((key) => !params[key] || params[key] === first.text(key)))
      return withRows(query, 'TargetGroups', [first]);
    return this.store.ask('elbv2', 'CreateTargetGroup', params);
  }

  private async describeTargetGroups({ LoadBalancerArn: balancer, ...rest }: Params): Promise<Xml> {
    if (balancer && !this.balancers.has(balancer)) throw notFound(balancer);
    const reply = await this.store.ask('elbv2', 'DescribeTargetGroups', rest);
    const list = reply.find('TargetGroups')!;
    for (const row of list.children) row.set({ LoadBalancerArns: this.usersOf(row.text('TargetGroupArn')) });
    if (balancer)
      list.children = list.children.filter((row) => row.texts('LoadBalancerArns').includes(balancer));
    return reply;
  }

  private async targetGroupArns(): Promise<string[]> {
    const rows = (await this.store.ask('elbv2', 'DescribeTargetGroups')).list('TargetGroups');
    return rows.map((row) => row.text('TargetGroupArn'));
  }

  private usersOf(targetGroup: string): string[] {
    const users = [...this.forwards].filter(([, groups]) => groups.includes(targetGroup));
    return [...new Set(users.map(([arn]) => balancerOf(arn)))];
  }

  private async setForwards({ api, action, params }: Query): Promise<Xml> {
    const groups = valuesOf(params, '.*TargetGroupArn');
    const balancer = balancerOf(params.LoadBalancerArn ?? params.ListenerArn ?? params.RuleArn);
    if (groups.some((group) => this.usersOf(group).some((user) => user !== balancer)))
      throw new Refusal('TargetGroupAssociationLimit', 'A target group can serve only one load balancer');
    const reply = await this.store.ask(api, action, params);
    const arn = (reply.find('RuleArn') ?? reply.find('ListenerArn'))!.value;
    if (valuesOf(params, '(Default)?Actions\\..*').length > 0) this.forwards.set(arn, groups);
    return reply;
  }

  /** An ARN's path begins with its parent's. */
  private dropForwards(parent: string): void {
    const path = parent.slice(parent.indexOf('/'));
    for (const arn of this.forwards.keys()) if (arn.includes(path)) this.forwards.delete(arn);
  }

  private async refuseBadBatch(params: Params): Promise<void> {
    const ids = valuesOf(params, '(ResourceArns|LoadBalancerNames).member.\\d+');
    if (ids.length === 0 || ids.length > MAX_TAGGED)
      throw new Refusal('ValidationError', `From 1 to ${MAX_TAGGED} resources can be described at a time`);
    const targetGroups = ids.some((id) => id.includes(':targetgroup/')) ? await this.targetGroupArns() : [];
    // A listener's default rule is made by no call of its own.
    const holderOf = (id: string) => id.replace(/:listener-rule(.*)\/\w+$/, ':listener$1');
    const gone = ids.find(
      (id) => !this.balancers.has(id) && !this.forwards.has(holderOf(id)) && !targetGroups.includes(id),
    );
    if (gone) throw notFound(gone);
  }
}

const groupsIn = (params: Params) => valuesOf(params, 'SecurityGroups.member.\\d+');

const balancerOf = (arn: string) => arn.replace(/:[a-z-]+(\/\w+\/[^/]+\/\w+).*/, ':loadbalancer$1');

function withRows(query: Query, list: string, rows: Xml[]): Xml {
  const reply = success(query, { [list]: [] });
  reply.find(list)!.children = rows;
  return reply;
}
