/** The OpenStack cloud controller, one call at a time, leaks included. Each `yield` is a place to be killed. */
import {
  BALANCER_ID,
  CONTROLLER_FINALIZER,
  isLive,
  keeps,
  type Cluster,
  type Service,
  type Thing,
  type World,
} from './world.js';

const PREFIX = 'kube_service_';
const groupName = ({ uid, name }: Service) => `lb-sg-${uid}-shop-${name}`;

export function balancerFor(world: World, cluster: Cluster, service: Service): Thing | undefined {
  const id = service.annotations[BALANCER_ID];
  if (id) return world.things.get(id);
  return world.all('load balancer', ({ name }) => name === cluster.markOf(service))[0];
}

export class Controller {
  private readonly syncs = new Map<string, Generator<undefined, void>>();

  constructor(
    private readonly world: World,
    private readonly cluster: Cluster,
    /** Some providers cannot make a load balancer with its listeners in one call. */
    private readonly isSerial = false,
  ) {}

  /** Makes up to `calls` calls for the Service of this name, and at most one sync. */
  work(name: string, calls: number) {
    const sync = this.syncs.get(name) ?? this.begin(name);
    if (!sync) return;
    this.syncs.set(name, sync);
    for (let call = 0; call < calls; call++) {
      if (sync.next().done) return void this.syncs.delete(name);
    }
  }

  /** One whole sync, on a cloud that does what it is asked. */
  sync(name: string) {
    this.work(name, 3);
    this.world.endPendingOperations();
    if (this.syncs.has(name)) this.work(name, 20);
  }

  kill() {
    this.syncs.clear();
  }

  private begin(name: string) {
    const service = this.cluster.named(name);
    if (service && isLive(service)) return this.ensure(service);
    return service?.finalizers.includes(CONTROLLER_FINALIZER) ? this.cleanUp(service) : undefined;
  }

  private *ensure(service: Service) {
    const { world, cluster } = this;
    const { uid, name } = service;
    const mark = cluster.markOf(service);
    const life = world.lives.get(uid)!;
    const forWhom = `Kubernetes external service shop/${name} from cluster ${cluster.name}`;
    cluster.change(uid, ({ finalizers }) => ({
      finalizers: [...new Set([...finalizers, CONTROLLER_FINALIZER])],
    }));
    yield;

    let balancer = balancerFor(world, cluster, service);
    if (balancer ? balancer.busy : service.annotations[BALANCER_ID]) return;
    if (!balancer) {
      const marks = { name: mark, description: forWhom, tags: [mark] };
      balancer = world.makeBalancer(cluster.subnet, { ...marks, madeFor: life, busy: 'PENDING_CREATE' });
      if (!this.isSerial) this.ensureListener(balancer, service);
    }
    life.balancers.push(balancer);
    const { id } = balancer;
    const isUsable = () => world.things.has(id) && !world.things.get(id)?.busy;
    yield;
    while (balancer.busy === 'PENDING_CREATE') yield;
    if (!isUsable()) return;

    if (balancer.name.startsWith(PREFIX) && this.renamed(balancer.name) !== balancer.name) {
      for (const part of world.partsOf(balancer).filter((each) => /^(listener|pool)_/.test(each.name))) {
        world.edit(part, { name: this.renamed(part.name), tags: part.tags.map(this.renamed) });
      }
      yield;
      if (!isUsable()) return;
      world.edit(balancer, { name: mark, tags: balancer.tags.map(this.renamed) });
      yield;
      if (!isUsable()) return;
    }
    this.ensureListener(balancer, service);
    yield;

    const port = balancer.uses?.[0] ?? '';
    if (!isUsable()) return;
    let address = world.addressOn(balancer);
    if (!address && balancer.name !== mark) return;
    if (!address && service.loadBalancerIP) {
      [address] = world.all('floating IP', (each) => each.address === service.loadBalancerIP && !each.parent);
      if (!address) return;
      world.edit(address, { parent: port });
    }
    address ??= world.makeAddress({ madeFor: life, description: `Floating IP for ${forWhom}`, parent: port });
    life.addresses.push(address);
    yield;
    if (!isUsable()) return;
    if (!balancer.tags.includes(mark)) world.edit(balancer, { tags: [...balancer.tags, mark] });
    yield;

    const group =
      world.all('security group', (each) => each.name === groupName(service))[0] ??
      world.make({
        ...{ kind: 'security group', name: groupName(service), madeFor: life, rules: [] },
        description: `Security Group for shop/${name} Service LoadBalancer in cluster ${cluster.name}`,
      });
    yield;
    if (!world.things.has(group.id)) return;
    if (group.rules?.length !== 1 || group.rules[0]?.isByHand)
      world.edit(group, { rules: [{ port: service.nodePort }] });
    for (const each of cluster.portsOfNodes().filter(({ uses }) => !uses?.includes(group.id))) {
      world.edit(each, { uses: [...(each.uses ?? []), group.id] });
    }
    yield;
    cluster.change(uid, ({ annotations }) => ({ annotations: { ...annotations, [BALANCER_ID]: id } }));
    yield;
    cluster.change(uid, () => ({ addresses: [address.address ?? ''] }));
  }

  /** The controller takes any other cluster name in a mark for a former name of its own. */
  private readonly renamed = (text: string) =>
    text.replace(/kube_service_.+(?=_shop_)/, `${PREFIX}${this.cluster.name}`);

  /** Points the Service's pool at this cluster's Nodes, and drops every other member. */
  private ensureListener(balancer: Thing, service: Service) {
    const { world, cluster } = this;
    const mark = cluster.markOf(service);
    const made = { madeFor: world.lives.get(service.uid), parent: balancer.id };
    let [listener] = this.listenersOf(balancer, service);
    if (!listener) {
      const { id } = world.make({ ...made, kind: 'pool', name: `pool_0_${mark}`, members: [] });
      listener = world.make({
        ...made,
        kind: 'listener',
        name: `listener_0_${mark}`,
        tags: [mark],
        uses: [id],
      });
    }
    const pool = world.partsOf(listener)[0]!;
    const { nodePort: port } = service;
    const members = cluster.nodes.map(
      (node) =>
        pool.members?.find((member) => member.of?.node === node && member.port === port) ?? {
          ...{ name: node.name, address: node.address, subnet: cluster.subnet, port },
          ...{ madeAt: world.now, of: { cluster, node } },
        },
    );
    world.edit(pool, { members });
  }

  private listenersOf({ id }: Thing, service: Service) {
    const mark = this.cluster.markOf(service);
    return this.world.all('listener', ({ parent, tags }) => parent === id && tags.includes(mark));
  }

  private *cleanUp(service: Service) {
    const { world, cluster } = this;
    const mark = cluster.markOf(service);
    const balancer = balancerFor(world, cluster, service);
    if (balancer?.busy) return;
    if (balancer) {
      const isLastUser = balancer.tags.every((tag) => tag === mark || !tag.startsWith(PREFIX));
      if (isLastUser && balancer.name.startsWith(PREFIX)) {
        const address = world.addressOn(balancer);
        if (address?.description.startsWith('Floating IP for') && !keeps(service)) world.delete(address);
        yield;
        world.delete(balancer);
        while (world.things.get(balancer.id)?.busy) yield;
        if (world.things.has(balancer.id)) return;
      } else {
        for (const listener of this.listenersOf(balancer, service)) world.delete(listener);
        yield;
        world.edit(balancer, { tags: balancer.tags.filter((tag) => tag !== mark) });
      }
      yield;
      for (const group of world.all('security group', ({ name }) => name === groupName(service)))
        world.delete(group);
    }
    yield;
    cluster.change(service.uid, ({ finalizers }) => ({
      finalizers: finalizers.filter((finalizer) => finalizer !== CONTROLLER_FINALIZER),
      addresses: [],
    }));
  }
}
