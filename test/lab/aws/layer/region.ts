import { Balancers } from './balancers.js';
import { Ec2 } from './ec2.js';
import { Interfaces } from './interfaces.js';
import type { Store } from './store.js';
import { notFound, Refusal, valuesOf, type Query } from './wire.js';
import type { Xml } from './xml.js';

/** A test may change these at any time. All but `lingerMs` spare the test's own calls. */
export interface Settings {
  /** How long a deleted load balancer's interfaces stay. Infinity holds them until it is lowered. */
  lingerMs: number;
  /** How long a new load balancer, target group, security group or rule reads as absent. */
  lateMs: number;
  /** The most rows on a page, whatever the caller asks for. */
  pageSize: number;
  /** Whether AWS's limits on the rate of calls apply. */
  throttles: boolean;
}

/** Each listing's element, and the field that tells its rows apart. */
const LISTINGS: Record<string, [list: string, id: string] | undefined> = {
  'elb DescribeLoadBalancers': ['LoadBalancerDescriptions', 'LoadBalancerName'],
  'elbv2 DescribeLoadBalancers': ['LoadBalancers', 'LoadBalancerArn'],
  'elbv2 DescribeTargetGroups': ['TargetGroups', 'TargetGroupArn'],
  'elbv2 DescribeListeners': ['Listeners', 'ListenerArn'],
  'ec2 DescribeSecurityGroups': ['securityGroupInfo', 'groupId'],
  'ec2 DescribeSecurityGroupRules': ['securityGroupRuleSet', 'securityGroupRuleId'],
  'ec2 DescribeNetworkInterfaces': ['networkInterfaceSet', 'networkInterfaceId'],
};
const PAGING = {
  ec2: { size: 'MaxResults', token: 'NextToken', next: 'nextToken', least: 5, most: 1000 },
  elb: { size: 'PageSize', token: 'Marker', next: 'NextMarker', least: 1, most: 400 },
};
const NAMES_A_RESOURCE =
  '(LoadBalancer(Name|Arn)|TargetGroupArn|ResourceArn|Name)s?(.member.\\d+)?|\\w+Id.\\d+';

/** One region of the lab's account, as AWS would answer for it. */
export class Region {
  /** The IDs that read as absent for as long as they are in here, whatever their age. */
  readonly hidden = new Set<string>();
  readonly interfaces: Interfaces;
  readonly balancers: Balancers;
  private readonly ec2: Ec2;
  private readonly visibleFrom = new Map<string, number>();
  /** A row keeps its place, so that a delete between two pages makes no other row go missing. */
  private readonly places = new Map<string, number>();
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
  ) {
    this.interfaces = new Interfaces(store, () => settings.lingerMs);
    this.balancers = new Balancers(store, this.interfaces);
    this.ec2 = new Ec2(store, this.interfaces);
  }

  /** Nothing else happens in the region meanwhile, so that a check still holds when it is acted on. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    const result = this.turn.then(work);
    this.turn = result.catch(() => undefined);
    return result;
  }

  /** On one page, and with nothing hidden. Call it within `exclusively`. */
  truth(query: Query): Promise<Xml> {
    if (query.api === 'sts') return this.store.ask('sts', query.action, query.params);
    return (query.api === 'ec2' ? this.ec2 : this.balancers).answer(query);
  }

  answer(query: Query, seesAll: boolean): Promise<Xml> {
    return this.exclusively(async () => {
      const { api, action, params } = query;
      if (!action.startsWith('Describe')) return this.noteBirths(query, await this.truth(query));

      const unseen = seesAll ? [] : this.unseen();
      const named = valuesOf(params, NAMES_A_RESOURCE);
      const isNamed = (id: string) =>
        named.includes(id) ||
        (valuesOf(params, 'Names.*').includes(this.balancers.nameOf(id)!) &&
          id.includes(action === 'DescribeTargetGroups' ? ':targetgroup/' : ':loadbalancer/'));
      const missed = unseen.find(isNamed);
      if (missed) throw notFound(missed);

      const listing = LISTINGS[`${api} ${action}`];
      return listing ? this.page(query, listing, unseen, seesAll) : this.truth(query);
    });
  }

  private noteBirths({ action, params }: Query, reply: Xml): Xml {
    const field = (name: string) => reply.find(name)?.value;
    const born: Record<string, (string | undefined)[] | undefined> = {
      CreateLoadBalancer: [field('LoadBalancerArn') ?? params.LoadBalancerName],
      CreateTargetGroup: [field('TargetGroupArn')],
      CreateSecurityGroup: [field('groupId')],
      AuthorizeSecurityGroupIngress: reply
        .list('securityGroupRuleSet')
        .map((row) => row.text('securityGroupRuleId')),
    };
    for (const id of born[action] ?? [])
      if (!this.visibleFrom.has(id!)) this.visibleFrom.set(id!, Date.now() + this.settings.lateMs);
    if (action === 'DeleteLoadBalancer') this.visibleFrom.delete(params.LoadBalancerName);
    return reply;
  }

  private unseen(): string[] {
    const late = [...this.visibleFrom].filter(([, from]) => Date.now() < from).map(([id]) => id);
    return [...late, ...this.hidden];
  }

  private async page(query: Query, [name, idField]: [string, string], unseen: string[], seesAll: boolean) {
    const isEc2 = query.api === 'ec2';
    const paging = PAGING[isEc2 ? 'ec2' : 'elb'];
    const { [paging.size]: asked, [paging.token]: token = 'after-0', ...params } = query.params;
    const invalid = (what: string) => new Refusal(isEc2 ? 'InvalidParameterValue' : 'ValidationError', what);
    if (asked && !(Number(asked) >= paging.least && Number(asked) <= paging.most))
      throw invalid(`${paging.size} must be from ${paging.least} to ${paging.most}`);
    if (!/^after-\d+$/.test(token)) throw invalid(`${paging.token} is not valid`);
    if (isEc2 && asked && valuesOf(params, '\\w+Id.\\d+').length > 0)
      throw new Refusal('InvalidParameterCombination', 'IDs cannot be used with the parameter maxResults');

    const reply = await this.truth({ ...query, params });
    const list = reply.find(name)!;
    for (const row of list.children)
      if (!this.places.has(row.text(idField))) this.places.set(row.text(idField), this.places.size + 1);
    const placeOf = (row: Xml) => this.places.get(row.text(idField))!;
    const rest = list.children
      .filter(
        (row) => !unseen.includes(row.text(idField)) && placeOf(row) > Number(token.slice('after-'.length)),
      )
      .sort((a, b) => placeOf(a) - placeOf(b));
    const size = Math.min(
      Number(asked ?? (isEc2 ? Infinity : paging.most)),
      seesAll ? Infinity : this.settings.pageSize,
    );
    list.children = rest.slice(0, size);
    const next = rest.length > size ? `after-${placeOf(rest[size - 1])}` : undefined;
    (reply.child(`${query.action}Result`) ?? reply).set({ [paging.next]: next });
    return reply;
  }
}
