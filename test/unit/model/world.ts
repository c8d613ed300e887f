/**
 * The state that a history plays on: two clusters and one cloud project as plain values, with the truth about them
 * that Mooring never sees. It stands in for no API; the scenarios cover the wire.
 */
export const PROJECT = 'demo';
export const FINALIZER = 'mooring.internal/wait-for-cloud-resources';
export const CONTROLLER_FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
export const KEEP = 'loadbalancer.openstack.org/keep-floatingip';
export const BALANCER_ID = 'loadbalancer.openstack.org/load-balancer-id';
export const SKIP_WAIT = 'mooring.internal/skip-wait';

const EPOCH = Date.parse('2026-01-01T00:00:00Z');
const DAY = 86_400_000;

export interface Service {
  uid: string;
  name: string;
  resourceVersion: string;
  createdAt: number;
  nodePort: number;
  isLoadBalancer: boolean;
  terminating: boolean;
  deletedAt?: number;
  annotations: Record<string, string>;
  finalizers: string[];
  addresses: string[];
  hostnames?: string[];
  externalIPs: string[];
  loadBalancerIP?: string;
  loadBalancerClass?: string;
  condition?: object;
}

export interface Node {
  name: string;
  server: string;
  providerID: string;
  address: string;
  createdAt: number;
}

export interface Member {
  name?: string;
  address?: string;
  subnet?: string;
  server?: string;
  port?: number;
  madeAt: number;
  /** Absent if a person added it. */
  of?: { cluster: Cluster; node: Node };
}

export interface Thing {
  kind: string;
  id: string;
  name: string;
  description: string;
  tags: string[];
  revision: number;
  address?: string;
  subnets?: string[];
  parent?: string;
  uses?: string[];
  otherUse?: string;
  busy?: string;
  members?: Member[];
  rules?: { port: number; isByHand?: boolean }[];
  /** By the true clock. */
  madeAt: number;
  changedAt: number;
  /** The Service that a controller made it for. Absent if a person made it. */
  madeFor?: Life;
  /** What a person did to it in order to go on using it. */
  claim?: 'renamed' | 'described' | 'tagged to keep' | 'tagged for another cluster' | 'put to another use';
}

/** All that has been true of one Service. */
export interface Life {
  cluster: Cluster;
  last: Service;
  states: Service[];
  /** What its controller has served it with, the latest last. */
  balancers: Thing[];
  addresses: Thing[];
  everPinned: Set<string>;
  everWished: boolean;
  /** It wished to keep its address at a moment when it wanted no load balancer. */
  leftWishing: boolean;
  /** Mooring has had a record of it. */
  isRecorded: boolean;
  /** Its last state escaped the guard, or its record was erased. */
  isLost: boolean;
}

export const isLive = (service: Service) => service.isLoadBalancer && !service.terminating;
export const keeps = (service: Service) => service.annotations[KEEP] === 'true';

export class Cluster {
  id: string;
  nodes: Node[] = [];
  readonly services = new Map<string, Service>();

  constructor(
    private readonly world: World,
    readonly name: string,
    readonly subnet: string,
    private lastHost: number,
  ) {
    this.id = world.newId();
    this.addNode();
    this.addNode();
  }

  named(name: string) {
    return [...this.services.values()].find((service) => service.name === name);
  }

  markOf({ name }: Service) {
    return `kube_service_${this.name}_shop_${name}`;
  }

  create(name: string, fields: Partial<Service> = {}) {
    const { world } = this;
    const service: Service = {
      ...{ name, isLoadBalancer: true, nodePort: 30_000 + (world.next() % 2768) },
      ...{ annotations: {}, finalizers: [], externalIPs: [] },
      ...fields,
      ...{ uid: world.newId(), resourceVersion: '', createdAt: world.now, terminating: false, addresses: [] },
    };
    world.lives.set(service.uid, {
      ...{ cluster: this, last: service, states: [], balancers: [], addresses: [] },
      ...{ everPinned: new Set(), everWished: false, leftWishing: false },
      ...{ isRecorded: false, isLost: false },
    });
    this.put(service);
    return service.uid;
  }

  change(uid: string, edit: (service: Service) => Partial<Service>) {
    const service = this.services.get(uid);
    if (service) this.put({ ...service, ...edit(service) });
  }

  /** Brings the Service back from a backup: the same manifest, with a new UID and no status. */
  restore(service: Service) {
    this.change(service.uid, () => ({ terminating: true, finalizers: [] }));
    this.create(service.name, { ...service, condition: undefined, hostnames: undefined });
  }

  replaceOldestNode() {
    const { world } = this;
    const { server } = this.nodes.shift()!;
    for (const port of world.all('port', ({ parent }) => parent === server)) world.delete(port);
    this.addNode();
  }

  portsOfNodes() {
    return this.world.all('port', ({ parent }) => this.nodes.some(({ server }) => server === parent));
  }

  private addNode() {
    const { world } = this;
    const host = ++this.lastHost;
    const [{ server, providerID }, address] = [world.newServer(), `10.0.1.${host}`];
    this.nodes.push({ name: `node-${host}`, server, providerID, address, createdAt: world.now });
    world.make({ kind: 'port', address, subnets: [this.subnet], parent: server, uses: [] });
  }

  private put(state: Service) {
    const { world } = this;
    const service = { ...state, resourceVersion: String(world.next()) };
    service.deletedAt = service.terminating ? (service.deletedAt ?? world.now) : undefined;
    const life = world.lives.get(service.uid)!;
    life.last = service;
    life.states.push(service);
    if (service.loadBalancerIP) life.everPinned.add(service.loadBalancerIP);
    life.everWished ||= keeps(service);
    life.leftWishing ||= keeps(service) && !isLive(service);
    if (!service.terminating || service.finalizers.length > 0)
      return void this.services.set(service.uid, service);
    this.services.delete(service.uid);
    if (this === world.home && world.isGuardUp) world.finals.set(service.uid, service);
    else life.isLost = true;
  }
}

export interface Setting {
  clusterName: string;
  /** The cluster next door, which has no Mooring. On a subnet of its own, its Nodes have the same addresses as ours. */
  neighbour: { hasSameName: boolean; hasSameSubnet: boolean };
  /** How far the cloud's clock is ahead. */
  skew: number;
}

export class World {
  now = EPOCH;
  readonly things = new Map<string, Thing>();
  readonly lives = new Map<string, Life>();
  readonly home: Cluster;
  readonly neighbour: Cluster;
  readonly skew: number;
  /** The port of a virtual machine that belongs to neither cluster. */
  readonly machine: Thing;
  /** The IDs that the home cluster had before it was restored. */
  readonly formerIds: string[] = [];

  /** As Mooring stored them. Only the adapters look inside. */
  readonly records = new Map<string, object>();
  /** Deletions that the running guard has been told of. */
  readonly finals = new Map<string, Service>();
  isGuardUp = true;
  /** The last moment at which something happened while the guard was down. */
  lastBlindAt = 0;
  private serial = 0;

  constructor({ clusterName, neighbour: { hasSameName, hasSameSubnet }, skew }: Setting) {
    this.skew = skew;
    this.now -= DAY;
    const subnet = this.newId();
    this.home = new Cluster(this, clusterName, subnet, 0);
    const name = hasSameName ? clusterName : 'green';
    this.neighbour = new Cluster(this, name, hasSameSubnet ? subnet : this.newId(), hasSameSubnet ? 120 : 0);
    this.machine = this.make({
      ...{ kind: 'port', address: '10.0.2.1', subnets: [subnet] },
      ...{ parent: this.newId(), uses: [] },
    });
    this.now += DAY;
  }

  next() {
    if (!this.isGuardUp) this.lastBlindAt = this.now;
    return ++this.serial;
  }

  newId() {
    return `${this.next().toString(16).padStart(8, '0')}-0000-4000-8000-000000000000`;
  }

  newServer() {
    const server = this.newId();
    return { server, providerID: `openstack:///${server}` };
  }

  stopGuard() {
    this.isGuardUp = false;
    this.lastBlindAt = this.now;
    for (const uid of this.finals.keys()) this.lives.get(uid)!.isLost = true;
    this.finals.clear();
  }

  eraseRecords() {
    for (const uid of this.records.keys()) this.lives.get(uid)!.isLost = true;
    this.records.clear();
  }

  /** Backups hold no records, and the new cluster has a new ID and new Nodes. */
  restoreHome() {
    const { home, isGuardUp } = this;
    this.stopGuard();
    this.eraseRecords();
    this.formerIds.push(home.id);
    home.id = this.newId();
    for (let left = home.nodes.length; left > 0; left--) home.replaceOldestNode();
    for (const service of [...home.services.values()]) home.restore(service);
    this.isGuardUp = isGuardUp;
  }

  make(thing: Partial<Thing> & { kind: string }) {
    const made: Thing = {
      ...{ id: this.newId(), name: '', description: '', tags: [], revision: 0 },
      ...{ madeAt: this.now, changedAt: this.now },
      ...thing,
    };
    this.things.set(made.id, made);
    return made;
  }

  makeAddress(thing: Partial<Thing>) {
    return this.make({ kind: 'floating IP', address: this.newAddress('198.18'), ...thing });
  }

  makeBalancer(subnet: string, thing: Partial<Thing>) {
    const id = this.newId();
    const place = { address: this.newAddress('10.1'), subnets: [subnet], madeFor: thing.madeFor };
    const port = this.make({
      kind: 'port',
      name: `octavia-lb-${id}`,
      parent: `lb-${id}`,
      uses: [],
      ...place,
    });
    return this.make({ kind: 'load balancer', id, uses: [port.id], ...place, ...thing });
  }

  edit(thing: Thing, changes: Partial<Thing>) {
    this.next();
    Object.assign(thing, changes, { revision: thing.revision + 1, changedAt: this.now });
  }

  all(kind: string, test: (thing: Thing) => boolean = () => true) {
    return [...this.things.values()].filter((thing) => thing.kind === kind && test(thing));
  }

  addressOn(balancer: Thing): Thing | undefined {
    return this.all('floating IP', ({ parent }) => parent !== undefined && parent === balancer.uses?.[0])[0];
  }

  /** The load balancer that a listener, a pool, a port or an attached address is part of. */
  balancerOf(thing: Thing): Thing | undefined {
    return this.all('load balancer', ({ id, uses = [] }) =>
      [id, ...uses].some((part) => part === thing.id || part === thing.parent),
    )[0];
  }

  /** What a delete of it takes along: a load balancer's port, listeners and pools, or a listener's pool. */
  partsOf(whole: Thing) {
    if (whole.kind !== 'load balancer' && whole.kind !== 'listener') return [];
    return [...this.things.values()].filter(
      ({ id, parent }) => parent === whole.id || whole.uses?.includes(id),
    );
  }

  /** A load balancer goes only when its pending operation ends. */
  delete(thing: Thing) {
    this.next();
    if (thing.kind === 'load balancer') return void (thing.busy ??= 'PENDING_DELETE');
    for (const { id } of [thing, ...this.partsOf(thing)]) this.things.delete(id);
    for (const address of this.all('floating IP', ({ parent }) => parent === thing.id)) {
      this.edit(address, { parent: undefined });
    }
    for (const port of this.all('port', ({ uses = [] }) => uses.includes(thing.id))) {
      this.edit(port, { uses: port.uses?.filter((id) => id !== thing.id) });
    }
  }

  endPendingOperations(outcome: 'succeed' | 'fail' | 'leave the port' = 'succeed') {
    for (const balancer of this.all('load balancer', ({ busy }) => busy !== undefined)) {
      if (balancer.busy === 'PENDING_DELETE' && outcome !== 'fail') {
        for (const part of this.partsOf(balancer)) {
          if (part.kind !== 'port' || outcome === 'succeed') this.delete(part);
        }
        this.things.delete(balancer.id);
      }
      this.edit(balancer, { busy: undefined });
    }
  }

  private newAddress(network: string) {
    const host = this.next();
    return `${network}.${host >> 8}.${host & 255}`;
  }
}
