import { GRACE, Guard, SETTLE } from '../guard.js';
import { NAMES } from '../history.js';
import { sweep } from '../sweep.js';
import { FINALIZER, SKIP_WAIT, type Cluster, type Service } from '../world.js';
import { accessTo } from './api.js';
import { CloudProvider } from './cloud-provider.js';
import { editByHand } from './edits.js';
import type { Event, History } from './history.js';
import { Leaks } from './leaks.js';
import { LoadBalancerController } from './load-balancer-controller.js';
import { makeLookalike } from './lookalikes.js';
import { EXTRAS, manifestOf, STYLES } from './manifests.js';
import { key, option, wantsBalancer } from './names.js';
import { Oracle, type Deleter } from './oracle.js';
import { BALANCER, Vpc, type Item, type Setting } from './vpc.js';

type EventOf<Type> = Extract<Event, { type: Type }>;
type Creation = Omit<EventOf<'create and serve'>, 'type' | 'style'> & { style?: keyof typeof STYLES };

const FLAGS = { convention: 'aws', includeUntagged: true } as const;

/** Plays a history, then stops all faults and deletes every Service at home. Returns all that went wrong. */
export async function play({ setting, events, endsInDrain }: History) {
  const player = new Player(setting);
  await player.play(...events, ...(endsInDrain ? [{ type: 'drain begins' } as const] : []));
  return { faults: await player.finish(), oracle: player.oracle };
}

export class Player {
  readonly vpc: Vpc;
  readonly oracle: Oracle;
  readonly guard: Guard;
  private readonly controllers: Map<Cluster, [CloudProvider, LoadBalancerController]>;

  constructor(setting: Setting) {
    const vpc = (this.vpc = new Vpc(setting));
    this.oracle = new Oracle(vpc);
    const access = this.accessOf(() => ({
      command: 'guard',
      life: vpc.lives.get(this.guard.subject)!,
      isEnding: this.guard.isEnding,
    }));
    this.guard = new Guard(vpc, access, 'aws');
    this.controllers = new Map(
      [vpc.home, vpc.neighbour].map((cluster) => [
        cluster,
        [new CloudProvider(vpc, cluster), new LoadBalancerController(vpc, cluster)],
      ]),
    );
  }

  async play(...events: Event[]): Promise<void> {
    for (const event of events) {
      this.vpc.now += 1000;
      await this.run(event);
      this.oracle.observe();
    }
  }

  async finish() {
    const { vpc, oracle, guard } = this;
    const leaks = new Leaks(vpc, oracle);
    const describe = (fault: string) => (item: Item) =>
      `${fault} ${item.kind} ${item.id} ${item.description}`;
    vpc.isGuardUp = true;
    const isDrained =
      guard.isEnding &&
      [...vpc.home.services.keys()].some((uid) => guard.record(uid)?.status.phase === 'Active');
    for (const name of NAMES) this.changeService(name, 'delete');
    await this.settle(() => NAMES.forEach((name) => this.work(vpc.home, name)));
    // A controller never lets go of what it cannot delete, so a person makes it.
    for (const name of NAMES) this.changeService(name, 'strip finalizer');
    await this.settle();
    const stuck = guard.unfinished();
    const held = [...vpc.home.services.values()].filter(({ finalizers }) => finalizers.includes(FINALIZER));
    const faults = [
      ...(stuck.length > 0 ? [] : held.map(({ name }) => `Service ${name} is stuck`)),
      ...leaks.unexplained(stuck).map((record) => `a record is stuck: ${record}`),
      ...(stuck.length > 0 ? [] : leaks.leftByGuard(isDrained).map(describe('the guard leaked'))),
    ];

    // A person forces away what is still held, settles the records, and sweeps with a whole plan.
    for (const name of NAMES) this.changeService(name, 'force away');
    vpc.eraseRecords();
    await this.sweep({ type: 'sweep', plan: { strike: [], meanwhile: undefined } });
    const { findings } = await sweep(vpc, accessTo(vpc), FLAGS);
    return [
      ...oracle.wrongs,
      ...faults,
      ...leaks.leftBySweep().map(describe('the sweep leaked')),
      ...leaks.unreported(findings).map(describe('the report leaves out')),
    ];
  }

  /** Runs the guard until it has nothing left to do or to wait for. */
  async settle(eachRound = () => {}) {
    const { vpc, guard } = this;
    for (let round = 0, idle = 0; round < 80 && idle < 3; round++) {
      const before = vpc.next();
      eachRound();
      vpc.endPendingOperations();
      vpc.now += 1000;
      await guard.round();
      this.oracle.observe();
      if (vpc.next() > before + 1) idle = 0;
      else if (guard.unfinished().length === 0) return;
      else [idle, vpc.now] = [idle + 1, vpc.now + SETTLE];
    }
  }

  private async run(event: Event): Promise<void> {
    const { guard } = this;
    switch (event.type) {
      case 'guard pass': {
        const keys = guard.keys();
        const { meanwhile, key = 0 } = event;
        const uid = keys[key % keys.length];
        if (uid) await guard.pass(uid, { ...event, meanwhile: meanwhile && (() => this.act(meanwhile)) });
        return;
      }
      case 'guard round':
        await guard.round();
        return guard.round();
      case 'create and serve':
        await this.play({ ...event, type: 'create' }, { type: 'controller sync', name: event.name });
        return guard.round();
      case 'sweep':
        return this.sweep(event);
      default:
        return this.act(event);
    }
  }

  private async sweep({ isOfFormerCluster, failingRead, plan: review }: EventOf<'sweep'>) {
    const { vpc } = this;
    const flags = { ...FLAGS, clusterId: (isOfFormerCluster && vpc.formerIds.at(-1)) || vpc.home.id };
    const deleter: Deleter = { command: 'sweep' };
    let plan;
    if (review) {
      const report = await sweep(vpc, accessTo(vpc), flags);
      const orphans = report.findings.filter(({ verdict }) => verdict === 'orphan').map(({ id }) => id);
      const struck = review.strike.flatMap((index) => orphans[index % orphans.length] ?? []);
      deleter.plan = { struck, approved: orphans.filter((id) => !struck.includes(id)) };
      plan = { ...report, findings: report.findings.filter(({ id }) => !struck.includes(id)) };
      if (review.meanwhile) await this.play(review.meanwhile);
    }
    let reads = 0;
    const onRead = () => {
      if (reads++ === failingRead) throw new Error('503');
    };
    const access = { ...this.accessOf(() => deleter), ...(failingRead !== undefined && { onRead }) };
    await sweep(vpc, access, { ...flags, plan, isDeleting: true });
  }

  private accessOf(deleter: () => Deleter) {
    return accessTo(this.vpc, (thing) => this.oracle.judgeDelete(thing as Item, deleter()));
  }

  work(cluster: Cluster, name: string, calls?: number) {
    for (const controller of this.controllers.get(cluster)!) {
      if (calls === undefined) controller.sync(name);
      else controller.work(name, calls);
    }
  }

  private kill(cluster: Cluster) {
    for (const controller of this.controllers.get(cluster)!) controller.kill();
  }

  private act(event: Event) {
    const { vpc } = this;
    const { home, neighbour } = vpc;
    const name = ('name' in event && event.name) || 'a';
    const service = home.named(name);

    switch (event.type) {
      case 'create':
        return this.create(home, name, event);
      case 'service':
        return this.changeService(name, event.act);
      case 'restyle': {
        if (!service || service.terminating) return;
        const { annotations = {} }: Partial<Service> = STYLES[event.style ?? 'classic'];
        const rest = Object.entries(service.annotations).filter(
          ([each]) => !(each in STYLES.external.annotations),
        );
        return home.change(service.uid, () => ({
          annotations: { ...Object.fromEntries(rest), ...annotations },
        }));
      }
      case 'delete unattended':
        this.kill(home);
        this.changeService(name, 'strip finalizer');
        return this.changeService(name, 'delete');
      case 'by hand':
        return editByHand(vpc, event.edit ?? 'tag to keep', event.which ?? 0);
      case 'lookalike':
        return (
          service &&
          makeLookalike(vpc, this.controllers.get(home)![1], { owner: 'Ingress', ...event, service })
        );
      case 'neighbour creates':
        this.create(neighbour, name, event);
        return this.work(neighbour, name, event.calls);
      case 'neighbour copies': {
        if (!service || neighbour.named(name)) return;
        const { loadBalancerClass, nodePort } = service;
        const balancer = vpc.ofKind(BALANCER, ({ address }) => address === service.hostnames?.[0])[0];
        const annotations = {
          ...service.annotations,
          ...(event.takesName && balancer && { [key('name')]: balancer.name }),
        };
        neighbour.create(name, { annotations, loadBalancerClass, nodePort });
        return this.work(neighbour, name, event.calls);
      }
      case 'neighbour syncs':
        return this.work(neighbour, name, event.calls);
      case 'neighbour deletes':
        neighbour.change(neighbour.named(name)?.uid ?? '', ({ finalizers }) => ({
          terminating: true,
          finalizers: event.isUnattended ? [] : finalizers,
        }));
        return event.isUnattended ? this.kill(neighbour) : this.work(neighbour, name);
      case 'controller sync':
        return this.work(home, name);
      case 'controller calls':
        return this.work(home, name, event.calls ?? 1);
      case 'controller killed':
        return this.kill(home);
      case 'node replaced':
        return vpc[event.cluster ?? 'home'].nodes.length > 0
          ? vpc[event.cluster ?? 'home'].replaceOldestNode()
          : undefined;
      case 'scaled to zero':
        return void (home.nodes = []);
      case 'records erased':
        return vpc.eraseRecords();
      case 'cluster restored':
        this.kill(home);
        return vpc.restoreHome();
      case 'drain begins':
        return void (this.guard.isEnding = true);
      case 'cloud finishes':
        return vpc.endPendingOperations();
      case 'guard down':
        return vpc.stopGuard();
      case 'guard up':
        return void (vpc.isGuardUp = true);
      case 'time passes':
        return void (vpc.now += event.isLong ? SETTLE : GRACE);
    }
  }

  private changeService(name: string, act: EventOf<'service'>['act']) {
    const { home } = this.vpc;
    const service = home.named(name);
    if (!service) return;
    const change = (changes: Partial<Service>) => home.change(service.uid, () => changes);
    const annotate = (annotations: object) =>
      change({ annotations: { ...service.annotations, ...annotations } });
    // The API server drops the class with the type.
    const retype = (changes: Partial<Service>) =>
      service.terminating ? undefined : change({ loadBalancerClass: undefined, ...changes });

    switch (act) {
      case 'delete':
        return change({ terminating: true });
      case 'change type':
        return retype({ isLoadBalancer: !service.isLoadBalancer });
      case 'drop the type and the annotations':
        return retype({ isLoadBalancer: false, annotations: {} });
      case 'change scheme':
        return annotate({
          [key('scheme')]: option(service, 'scheme') === 'internet-facing' ? 'internal' : 'internet-facing',
        });
      case 'wish to keep':
        return wantsBalancer(service) ? annotate(EXTRAS.protection()) : undefined;
      case 'withdraw the wish':
        return wantsBalancer(service)
          ? annotate({ [key('attributes')]: 'deletion_protection.enabled=false' })
          : undefined;
      case 'skip wait':
        return annotate({ [SKIP_WAIT]: 'in a hurry' });
      case 'strip finalizer':
        return change({ finalizers: service.finalizers.filter((each) => each === FINALIZER) });
      case 'force away':
        return change({ terminating: true, finalizers: [] });
      case 'restore':
        return home.restore(service);
    }
  }

  private create(
    cluster: Cluster,
    name: string,
    { style = 'classic', extra, other = 'a', reusesPort, isWebhookDown }: Creation,
  ) {
    const { vpc } = this;
    if (cluster.named(name)) return;
    const inUse = [...cluster.services.values()].map(({ nodePort }) => nodePort);
    const nodePort = [...vpc.lives.values()]
      .map(({ last }) => last.nodePort)
      .findLast((port) => !inUse.includes(port));
    const isHeld = cluster === vpc.home && !isWebhookDown && style !== 'auto mode';
    cluster.create(name, {
      ...manifestOf(vpc, cluster, style, extra, other),
      ...(reusesPort && nodePort && { nodePort }),
      finalizers: isHeld ? [FINALIZER] : [],
    });
    if (style === 'auto mode') this.act({ type: 'lookalike', name, owner: 'Auto Mode' });
  }
}
