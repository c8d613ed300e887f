import { balancerFor, Controller } from './controller.js';
import { editByHand } from './edits.js';
import { Guard, GRACE, SETTLE } from './guard.js';
import { NAMES, type Event, type History } from './history.js';
import { Oracle, type Deleter } from './oracle.js';
import { sweep, type SweepFlags } from './sweep.js';
import { BALANCER_ID, FINALIZER, isLive, KEEP, SKIP_WAIT, World, type Thing } from './world.js';

type EventOf<Type> = Extract<Event, { type: Type }>;

/** Plays a history, then stops all faults and deletes every Service at home. Returns all that went wrong. */
export async function play({ setting, events }: History) {
  const player = new Player(setting);
  for (const event of events) await player.play(event);
  const faults = await player.finish();
  return { faults, oracle: player.oracle };
}

export class Player {
  readonly world: World;
  readonly oracle: Oracle;
  readonly guard: Guard;
  readonly controller: Controller;
  private readonly neighbours: Controller;

  constructor(setting: History['setting']) {
    const world = (this.world = new World(setting));
    this.oracle = new Oracle(world);
    this.guard = new Guard(world, this.accessOf({ command: 'guard' }));
    this.controller = new Controller(world, world.home, setting.isSerial);
    this.neighbours = new Controller(world, world.neighbour, setting.isSerial);
    // A third cluster, whose name begins with ours, has Services of the same names.
    for (const each of NAMES) {
      const mark = `kube_service_${world.home.name}_eu_shop_${each}`;
      const parent = world.makeBalancer(world.home.subnet, { name: mark, tags: [mark] }).uses?.[0];
      const description = `Floating IP for Kubernetes external service shop/${each} from cluster ${world.home.name}_eu`;
      world.makeAddress({ description, parent });
    }
  }

  async play(...events: Event[]): Promise<void> {
    for (const event of events) {
      this.world.now += 1000;
      await this.run(event);
      this.oracle.observe();
    }
  }

  async finish() {
    const { world, oracle, guard } = this;
    const describe = (fault: string) => (thing: Thing) => `${fault} ${thing.kind} ${thing.id}`;
    world.isGuardUp = true;
    for (const name of NAMES) this.act({ type: 'service', name, act: 'delete' });
    await this.settle(() => NAMES.forEach((name) => this.controller.sync(name)));
    const faults = [
      ...[...world.home.services.values()].map(({ name }) => `Service ${name} is stuck`),
      ...guard.unfinished().map((record) => `a record is stuck: ${record}`),
      ...oracle.leftByGuard().map(describe('the guard leaked')),
    ];

    // A person settles what is left of the records, and sweeps with every flag.
    world.records.clear();
    const { findings } = await sweep(world, this.accessOf({ command: 'guard' }), { includeUntagged: false });
    faults.push(...oracle.unreported(findings).map(describe('the report leaves out')));
    for (const clusterId of [...world.formerIds, world.home.id]) {
      await this.sweep({ clusterId, includeUntagged: true }, { strike: [], meanwhile: undefined });
    }
    return [...oracle.wrongs, ...faults, ...oracle.leftBySweep().map(describe('the sweep leaked'))];
  }

  /** Runs the guard until it has nothing left to do or to wait for. */
  async settle(eachRound = () => {}) {
    const { world, guard } = this;
    for (let round = 0, idle = 0; round < 60 && idle < 3; round++) {
      const before = world.next();
      eachRound();
      world.endPendingOperations();
      world.now += 1000;
      await guard.round();
      this.oracle.observe();
      if (world.next() > before + 1) idle = 0;
      else if (guard.unfinished().length === 0) return;
      else [idle, world.now] = [idle + 1, world.now + SETTLE];
    }
  }

  private async run(event: Event): Promise<void> {
    const { world, controller, guard } = this;
    switch (event.type) {
      case 'guard pass': {
        const keys = guard.keys();
        const { meanwhile, key = 0 } = event;
        const uid = keys[key % keys.length];
        if (uid) await guard.pass(uid, { ...event, meanwhile: meanwhile && (() => this.act(meanwhile)) });
        return;
      }
      case 'guard round':
        if (!world.isGuardUp) return;
        await guard.round();
        await guard.round();
        return this.oracle.guardHasLooked();
      case 'create and serve':
        return this.play(
          { ...event, type: 'create' },
          { type: 'controller sync', name: event.name },
          { type: 'guard round' },
        );
      case 'sweep': {
        const clusterId = (event.isOfFormerCluster && world.formerIds.at(-1)) || world.home.id;
        return this.sweep({ clusterId, includeUntagged: event.includeUntagged ?? false }, event.plan);
      }
      case 'controller sync':
        return controller.sync(event.name ?? 'a');
      case 'controller calls':
        return controller.work(event.name ?? 'a', event.calls ?? 1);
      default:
        return this.act(event);
    }
  }

  private async sweep(flags: SweepFlags, review: EventOf<'sweep'>['plan']) {
    const { world } = this;
    const deleter: Deleter = {
      command: 'sweep',
      includeUntagged: flags.includeUntagged,
      isClusterGone: flags.clusterId !== world.home.id,
    };
    const access = this.accessOf(deleter);
    if (!review) return void (await sweep(world, access, { ...flags, isDeleting: true }));

    const report = await sweep(world, access, flags);
    const orphans = report.findings.filter(({ verdict }) => verdict === 'orphan').map(({ id }) => id);
    const struck = review.strike.flatMap((index) => orphans[index % orphans.length] ?? []);
    deleter.plan = { struck, approved: orphans.filter((id) => !struck.includes(id)) };
    if (review.meanwhile) await this.play(review.meanwhile);
    const plan = { ...report, findings: report.findings.filter(({ id }) => !struck.includes(id)) };
    await sweep(world, access, { ...flags, plan, isDeleting: true });
  }

  private accessOf(deleter: Deleter) {
    return {
      onDelete: (thing: Thing) => this.oracle.judgeDelete(thing, deleter),
      onTag: (thing: Thing, tag: string) => this.oracle.judgeTag(thing, tag),
    };
  }

  private act(event: Event) {
    const { world } = this;
    const { home, neighbour } = world;
    const name = ('name' in event && event.name) || 'a';
    const service = home.named(name);
    const work = (on: string, calls?: number) =>
      calls === undefined ? this.neighbours.sync(on) : this.neighbours.work(on, calls);

    switch (event.type) {
      case 'create':
        return service ? undefined : this.create(name, event);
      case 'service':
        return this.changeService(name, event.act);
      case 'delete unattended':
        this.controller.kill();
        this.changeService(name, 'strip finalizer');
        return this.changeService(name, 'delete');
      case 'mention': {
        const addresses = world.all('floating IP', ({ madeFor }) => madeFor !== undefined);
        const address = addresses[(event.which ?? 0) % addresses.length]?.address;
        if (!address) return;
        const mention =
          event.field === 'annotation'
            ? { annotations: { ...service?.annotations, 'example.com/target': address } }
            : { externalIPs: [address] };
        if (service) return home.change(service.uid, () => mention);
        return void home.create(name, { isLoadBalancer: false, ...mention });
      }
      case 'by hand':
        return editByHand(world, event.edit ?? 'label the address', event.which ?? 0);
      case 'neighbour creates':
        if (!neighbour.named(name))
          neighbour.create(name, { annotations: event.keep ? { [KEEP]: 'true' } : {} });
        return work(name, event.calls);
      case 'neighbour copies': {
        const { as = name } = event;
        if (!service?.annotations[BALANCER_ID] || neighbour.named(as)) return;
        const { annotations, loadBalancerIP, nodePort } = service;
        neighbour.create(as, { annotations, loadBalancerIP, ...(as === name && { nodePort }) });
        return work(as, event.calls);
      }
      case 'neighbour syncs':
        return work(name, event.calls);
      case 'neighbour deletes':
        neighbour.change(neighbour.named(name)?.uid ?? '', ({ finalizers }) => ({
          terminating: true,
          finalizers: event.isUnattended ? [] : finalizers,
        }));
        return event.isUnattended ? this.neighbours.kill() : work(name);
      case 'node replaced':
        return world[event.cluster ?? 'home'].replaceOldestNode();
      case 'cluster restored':
        this.controller.kill();
        return world.restoreHome();
      case 'controller killed':
        return this.controller.kill();
      case 'cloud finishes':
        return world.endPendingOperations(event.outcome);
      case 'guard down':
        return world.stopGuard();
      case 'guard up':
        return void (world.isGuardUp = true);
      case 'time passes':
        return void (world.now += event.isLong ? SETTLE : GRACE);
    }
  }

  private changeService(name: string, act: EventOf<'service'>['act']) {
    const { world } = this;
    const { home } = world;
    const service = home.named(name);
    if (!service) return;
    const change = (changes: Partial<typeof service>) => home.change(service.uid, () => changes);
    const annotate = (key: string, value: string) =>
      change({ annotations: { ...service.annotations, [key]: value } });

    switch (act) {
      case 'delete':
        return change({ terminating: true });
      case 'change type':
        return service.terminating ? undefined : change({ isLoadBalancer: !service.isLoadBalancer });
      case 'wish to keep':
        return service.isLoadBalancer ? annotate(KEEP, 'true') : undefined;
      case 'withdraw the wish':
        if (!isLive(service)) return;
        this.oracle.wishWithdrawn(service.uid);
        return annotate(KEEP, 'false');
      case 'pin the address': {
        const balancer = isLive(service) && !service.loadBalancerIP && balancerFor(world, home, service);
        return balancer ? change({ loadBalancerIP: world.addressOn(balancer)?.address }) : undefined;
      }
      case 'skip wait':
        return annotate(SKIP_WAIT, 'in a hurry');
      case 'strip finalizer':
        return change({ finalizers: service.finalizers.filter((each) => each === FINALIZER) });
      case 'force away':
        return change({ terminating: true, finalizers: [] });
      case 'restore':
        return home.restore(service);
    }
  }

  private create(name: string, { keep, isWebhookDown, brings, other = 'a' }: EventOf<'create'>) {
    const { world } = this;
    const sibling = world.home.named(other);
    const annotations: Record<string, string> = keep ? { [KEEP]: 'true' } : {};
    let loadBalancerIP: string | undefined;
    if (brings === 'own address') loadBalancerIP = world.makeAddress({}).address;
    if (brings === "other's address") loadBalancerIP = sibling?.addresses[0];
    if (brings === 'own balancer') {
      const balancer = world.makeBalancer(world.home.subnet, { name: 'made by hand' });
      world.makeAddress({ parent: balancer.uses?.[0] });
      annotations[BALANCER_ID] = balancer.id;
    }
    const shared = brings === "other's balancer" && sibling?.annotations[BALANCER_ID];
    if (shared) annotations[BALANCER_ID] = shared;
    world.home.create(name, { annotations, loadBalancerIP, finalizers: isWebhookDown ? [] : [FINALIZER] });
  }
}
