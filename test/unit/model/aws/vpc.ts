/** One VPC as plain values, with AWS's refusals, and with the truth about each resource that Mooring never sees. */
import { World, type Cluster, type Life, type Thing } from '../world.js';
import { clusterTag, type Labels } from './names.js';

export const CLASSIC = 'classic load balancer';
export const BALANCER = 'load balancer';
export const TARGETS = 'target group';
export const GROUP = 'security group';
export const RULE = 'security group rule';
export const INTERFACE = 'network interface';

/**
 * `uses` has the security groups of a load balancer or an interface, or the one that a rule admits.
 * `parent` is a target group's load balancer, a rule's group, or an interface's load balancer or instance.
 */
export interface Item extends Thing {
  labels: Labels;
  uses: string[];
  /** Instances or addresses. */
  targets: string[];
  type?: string;
  scheme?: string;
  protocol?: string;
  port?: number;
  range?: string;
  isProtected?: boolean;
  hasEndpointService?: boolean;
  /** The tags by which a person has handed it to another cluster or Service. */
  givenAway?: Labels;
  /** Every Service that a controller has made it for or served with it, the latest last. */
  holders: Set<Life>;
  /** Set on what a controller made for all the Services of a cluster. */
  sharedIn?: Cluster;
}

export interface Setting {
  clusterName: string;
  neighbour: { hasSameName: boolean; hasSameNodeGroup: boolean };
  isNodeGroupTagged: boolean;
  /** Whether cloud-provider-aws gives a network load balancer a group. */
  managesGroups: boolean;
  /** What the Load Balancer Controller's rules on the nodes admit. */
  admits: 'backend group' | 'front group' | 'ranges';
  skew: number;
}

export class Refused extends Error {
  readonly $metadata = { httpStatusCode: 400 };
  constructor(readonly Code: string) {
    super(Code);
  }
}

export const isBalancer = ({ kind }: Item) => kind === CLASSIC || kind === BALANCER;
export const hasTags = ({ labels }: Item, tags: Labels) =>
  Object.entries(tags).every(([key, value]) => labels[key] === value);

const ARN = 'arn:aws:elasticloadbalancing:one:111111111111';

export class Vpc extends World {
  /** The interface of an instance that is in neither cluster. */
  readonly bastion: Item;
  private readonly nodeGroups = new Map<Cluster, Item>();

  constructor(readonly setting: Setting) {
    super({ ...setting, neighbour: { ...setting.neighbour, hasSameSubnet: true } });
    const { home, neighbour } = this;
    const ours = this.add({ kind: GROUP, name: 'nodes' });
    const theirs = setting.neighbour.hasSameNodeGroup ? ours : this.add({ kind: GROUP, name: 'other nodes' });
    if (setting.isNodeGroupTagged) Object.assign(ours.labels, clusterTag(home.name));
    Object.assign(theirs.labels, clusterTag(neighbour.name));
    this.nodeGroups.set(home, ours).set(neighbour, theirs);
    this.bastion = this.add({ kind: INTERFACE, parent: this.newServer().server, address: '10.0.2.1' });
  }

  override newServer() {
    const server = `i-${this.next().toString(16).padStart(17, '0')}`;
    return { server, providerID: `aws:///one-a/${server}` };
  }

  nodeGroupOf(cluster: Cluster) {
    return this.nodeGroups.get(cluster)!;
  }

  items(test: (item: Item) => unknown = () => true) {
    return [...this.things.values()].filter((thing): thing is Item => 'labels' in thing).filter(test);
  }

  ofKind(kind: string, test: (item: Item) => unknown = () => true) {
    return this.items((item) => item.kind === kind && test(item));
  }

  item(id: string | undefined) {
    return this.things.get(id ?? '') as Item | undefined;
  }

  named(kind: string, name: string): Item | undefined {
    return this.ofKind(kind, (item) => item.name === name)[0];
  }

  targetGroupsOf({ id }: Item) {
    return this.ofKind(TARGETS, ({ parent }) => parent === id);
  }

  /** AWS makes nothing twice: it gives the first of that name, or the rule that allows the same. */
  ensure(fields: Partial<Item> & { kind: string }) {
    const same =
      fields.kind === RULE ? (['parent', 'protocol', 'port', 'range', 'uses'] as const) : (['name'] as const);
    const isSame = (item: Item) => same.every((field) => `${item[field] ?? ''}` === `${fields[field] ?? ''}`);
    return this.ofKind(fields.kind, isSame)[0] ?? this.add(fields);
  }

  add(fields: Partial<Item> & { kind: string }) {
    const { kind, name, uses = [], madeFor } = fields;
    if (uses.some((id) => !this.item(id))) throw new Refused('InvalidGroup.NotFound');
    const serial = this.next().toString(16).padStart(16, '0');
    const id = {
      [CLASSIC]: `${name}@${this.now + this.skew}`,
      [BALANCER]: `${ARN}:loadbalancer/net/${name}/${serial}`,
      [TARGETS]: `${ARN}:targetgroup/${name}/${serial}`,
      [GROUP]: `sg-0${serial}`,
      [RULE]: `sgr-0${serial}`,
      [INTERFACE]: `eni-0${serial}`,
    }[kind];
    const blank = { labels: {}, uses, targets: [], holders: new Set(madeFor && [madeFor]) };
    const item = this.make({ ...blank, ...fields, id }) as Item;
    if (isBalancer(item)) {
      item.address = `${name}-${serial}.elb.one.example`;
      this.add({ kind: INTERFACE, description: `ELB ${name}`, parent: id, uses });
    }
    return item;
  }

  setGroups(balancer: Item, uses: string[]) {
    if (uses.some((id) => !this.item(id))) throw new Refused('InvalidGroup.NotFound');
    for (const each of [balancer, ...this.ofKind(INTERFACE, ({ parent }) => parent === balancer.id)])
      each.uses = uses;
  }

  /** Makes the listeners forward to these and to no others. A target group serves one load balancer. */
  forward(balancer: Item, groups: Item[]) {
    if ([balancer, ...groups].some(({ id }) => !this.item(id))) throw new Refused('TargetGroupNotFound');
    if (groups.some(({ parent }) => parent && parent !== balancer.id))
      throw new Refused('TargetGroupAssociationLimit');
    for (const group of this.targetGroupsOf(balancer)) group.parent = undefined;
    for (const group of groups) group.parent = balancer.id;
  }

  /** Why AWS would refuse to delete it. */
  refusal(item: Item) {
    if (item.isProtected) return 'OperationNotPermitted';
    if (item.hasEndpointService || (item.kind === TARGETS && item.parent)) return 'ResourceInUse';
    const isHeld = this.items(({ uses, parent }) => uses.includes(item.id) && parent !== item.id).length > 0;
    return isHeld ? 'DependencyViolation' : undefined;
  }

  /** A load balancer's interface stays until `endPendingOperations`. */
  remove(item: Item) {
    if (!this.item(item.id)) return;
    const refusal = this.refusal(item);
    if (refusal) throw new Refused(refusal);
    this.next();
    this.things.delete(item.id);
    for (const child of this.items(({ parent }) => parent === item.id)) {
      if (child.kind === RULE) this.things.delete(child.id);
      else if (child.kind === INTERFACE) child.busy = 'detaching';
      else child.parent = undefined;
    }
  }

  /** The guard makes a new record for each Service that still wants a load balancer, and for no other. */
  override eraseRecords() {
    super.eraseRecords();
    for (const life of this.lives.values()) life.isRecorded = false;
  }

  override endPendingOperations() {
    for (const each of this.ofKind(INTERFACE, ({ busy }) => busy)) this.remove(each);
  }
}
