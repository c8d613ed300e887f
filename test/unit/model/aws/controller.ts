/** What both controllers have in common: a sync is a series of calls, and can stop after any of them. */
import type { Cluster, Service } from '../world.js';
import { Refused, type Item, type Vpc } from './vpc.js';

export type Calls<Result = void> = Generator<void, Result>;

export abstract class Controller {
  /** A sync goes on with the Service as it first read it, even if that is gone by now. */
  private readonly underWay = new Map<string, Calls>();
  protected abstract readonly finalizer: string;

  constructor(
    protected readonly vpc: Vpc,
    protected readonly cluster: Cluster,
  ) {}

  kill() {
    this.underWay.clear();
  }

  /** Ends the sync that is under way, and makes a whole one. */
  sync(name: string) {
    if (this.underWay.has(name)) this.work(name, Infinity);
    this.work(name, Infinity);
  }

  work(name: string, calls: number) {
    const service = this.cluster.named(name);
    const sync = this.underWay.get(name) ?? (service && this.reconcile(service));
    this.underWay.delete(name);
    if (!sync) return;
    try {
      for (let made = 0; made < calls; made++) if (sync.next().done) return;
      this.underWay.set(name, sync);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }

  protected abstract serves(service: Service): boolean;
  /** Gives the load balancer, unless it declines the Service. */
  protected abstract ensure(service: Service): Calls<Item | undefined>;
  protected abstract cleanUp(service: Service): Calls;

  private *reconcile(service: Service): Calls {
    const { cluster, finalizer } = this;
    const hasFinalizer = service.finalizers.includes(finalizer);
    if (this.serves(service)) {
      if (!hasFinalizer)
        cluster.change(service.uid, ({ finalizers }) => ({ finalizers: [...finalizers, finalizer] }));
      const address = (yield* this.ensure(service))?.address;
      if (address && address !== service.hostnames?.[0])
        cluster.change(service.uid, () => ({ hostnames: [address] }));
    } else if (hasFinalizer) {
      yield* this.cleanUp(service);
      cluster.change(service.uid, ({ finalizers }) => ({
        hostnames: [],
        finalizers: finalizers.filter((each) => each !== finalizer),
      }));
    }
  }

  /** Makes it for the Service, or takes the one that AWS or the controller's own search gives. */
  protected *provide({ uid }: Service, fields: Partial<Item> & { kind: string }, found?: Item): Calls<Item> {
    const life = this.vpc.lives.get(uid)!;
    const item = found ?? this.vpc.ensure({ ...fields, madeFor: fields.sharedIn ? undefined : life });
    item.holders.delete(life);
    item.holders.add(life);
    yield;
    return item;
  }

  protected *remove(items: Item[]): Calls {
    for (const item of items) yield this.vpc.remove(item);
  }

  protected get nodeGroup() {
    return this.vpc.nodeGroupOf(this.cluster);
  }

  protected nodesAs(type: string) {
    return this.cluster.nodes.map(({ server, address }) => (type === 'ip' ? address : server));
  }
}
