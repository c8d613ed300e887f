/**
 * Judges Mooring by the truth of a history, and shares no code with it. `wantsOf` says who really wants a resource.
 * The excuses are for what no program could have known.
 */
import { balancerFor } from './controller.js';
import { isLive, keeps, type Life, type Thing, type World } from './world.js';

export type Deleter =
  | { command: 'guard' }
  | {
      command: 'sweep';
      includeUntagged: boolean;
      isClusterGone: boolean;
      /** The orphans that a reviewer left in the plan, and those struck out. */
      plan?: { approved: string[]; struck: string[] };
    };

interface Want {
  why: string;
  /** Why this deleter could not have known of it. */
  excuse?: (deleter: Deleter) => string | false;
}

/** One row of a sweep's report. */
export interface Reported {
  id: string;
  verdict: string;
  reason: string;
  staleMarks?: string[];
}

const isTagged = ({ tags }: Thing) => tags.some((tag) => tag.startsWith('mooring-cluster-'));
const takesUntagged = (deleter: Deleter) => deleter.command === 'sweep' && deleter.includeUntagged;
const isPlanned = (deleter: Deleter) => deleter.command === 'sweep' && deleter.plan !== undefined;

export class Oracle {
  readonly wrongs: string[] = [];
  readonly excuses: string[] = [];
  readonly deleted = { guard: 0, sweep: 0 };
  /** What the guard has had an untroubled look at, while it served a Service at home. */
  private readonly seenServing = new Set<Thing>();
  private readonly seenInStatus = new Map<Life, Set<Thing>>();
  private readonly seenWishes = new Map<Life, Set<Thing>>();
  private readonly seenOnMachine = new Set<Thing>();
  private readonly everWantedByOthers = new Set<Thing>();

  constructor(private readonly world: World) {}

  // --- What has happened

  /** After every step. */
  observe() {
    for (const thing of this.world.things.values()) {
      if (!thing.madeFor || this.everWantedByOthers.has(thing)) continue;
      const isNeighbours = this.livesOf('neighbour').some((life) => this.hasHeld(life, thing));
      const balancer = this.world.balancerOf(thing);
      const isOnWanted = balancer !== undefined && this.everWantedByOthers.has(balancer);
      if (isNeighbours || isOnWanted || this.claimsOn(thing).length > 0) this.everWantedByOthers.add(thing);
    }
  }

  /** After the guard has had all the passes that it needs, with no fault. */
  guardHasLooked() {
    const { world } = this;
    for (const life of this.livesOf('home').filter((each) => this.isAlive(each))) {
      const [balancer, address] = [life.balancers.at(-1), life.addresses.at(-1)];
      if (!balancer || !address || !life.last.addresses.includes(address.address ?? '')) continue;
      this.seenInStatus.set(life, (this.seenInStatus.get(life) ?? new Set()).add(address));
      if (this.seenServing.has(address) && address.parent === world.machine.id)
        this.seenOnMachine.add(address);
      if (world.balancerOf(address) !== balancer) continue;
      if (address.madeFor === life && balancer.madeFor === life && !this.everWantedByOthers.has(balancer)) {
        const groups = world.all('security group', ({ madeFor }) => madeFor === life);
        for (const thing of [balancer, address, ...world.partsOf(balancer), ...groups]) {
          if (!this.everWantedByOthers.has(thing)) this.seenServing.add(thing);
        }
      }
      if (this.seenServing.has(address) && this.wishesFor(life, address))
        this.seenWishes.set(life, (this.seenWishes.get(life) ?? new Set()).add(address));
      else this.seenWishes.get(life)?.delete(address);
    }
  }

  /** A wish that is withdrawn and made again is a new one. */
  wishWithdrawn(uid: string) {
    this.seenWishes.delete(this.world.lives.get(uid)!);
  }

  // --- Nothing wanted is deleted

  judgeDelete(thing: Thing, deleter: Deleter) {
    this.deleted[deleter.command]++;
    const wants = [...this.wantsOf(thing), ...this.wantsOfReviewer(thing, deleter)];
    for (const { why, excuse } of wants) {
      const excused = excuse?.(deleter);
      if (excused) this.excuses.push(excused);
      else this.wrongs.push(`the ${deleter.command} deleted ${thing.kind} ${thing.id}, although ${why}`);
    }
  }

  judgeTag(thing: Thing, tag: string) {
    if (!thing.madeFor) this.wrongs.push(`${tag} was put on ${thing.kind} ${thing.id}, which a person made`);
  }

  private wantsOf(thing: Thing): Want[] {
    const { world } = this;
    if (!thing.madeFor) return [{ why: 'a person made it' }];
    const balancer = world.balancerOf(thing);
    const own = this.claimsOn(thing);
    switch (thing.kind) {
      case 'security group':
        return [...own, ...this.usersOfGroup(thing)];
      case 'floating IP':
        return [...own, ...this.usersOfAddress(thing), ...(balancer ? this.wantsOf(balancer) : [])];
      case 'load balancer':
        return [...own, ...this.usersOfBalancer(thing)];
      case 'listener':
        return [...own, ...this.usersOfListener(thing)];
      default:
        return [...own, ...(balancer ? this.wantsOf(balancer) : [])];
    }
  }

  /** What people have done to it, or to what would go with it. */
  private claimsOn(thing: Thing): Want[] {
    const { world } = this;
    const whys = [thing, ...world.partsOf(thing)].flatMap((part) => [
      !part.madeFor && `a person added a ${part.kind}`,
      part.claim && `a person has ${part.claim} the ${part.kind}`,
      part.members?.some((member) => !member.of) && 'a person added a member',
      part.rules?.some((rule) => rule.isByHand) && 'a person added a rule',
      world.machine.uses?.includes(part.id) && 'it is on a machine',
      part.parent === world.machine.id && 'it is on a machine',
    ]);
    if (this.seenOnMachine.has(thing) && !thing.parent) whys.push('it was seen on a machine');
    return whys.flatMap((why) => (why ? { why } : []));
  }

  private usersOfBalancer(balancer: Thing): Want[] {
    const { world } = this;
    const address = world.addressOn(balancer);
    const pointers = [...world.home.services.values()].filter(
      (service) => isLive(service) && balancerFor(world, world.home, service) === balancer,
    );
    return [
      ...pointers.map(({ name }) => ({ why: `Service ${name} uses the load balancer` })),
      ...(address ? this.mentionsOf(address) : []),
      ...(address?.tags.includes(`mooring-cluster-${world.neighbour.id}`)
        ? [{ why: 'another cluster has tagged its address' }]
        : []),
      ...this.neighboursOn(balancer).map(() => this.neighbourWants(balancer, balancer)),
    ];
  }

  private usersOfListener(listener: Thing): Want[] {
    const { world } = this;
    const balancer = world.balancerOf(listener);
    if (!balancer) return [];
    const isFor = ({ cluster, last }: Life) => listener.tags.includes(cluster.markOf(last));
    const users = this.livesOf('home').filter(
      (life) => this.isAlive(life) && isFor(life) && balancerFor(world, world.home, life.last) === balancer,
    );
    return [
      ...users.map(({ last }) => ({ why: `Service ${last.name} uses the listener` })),
      ...[balancer, ...world.partsOf(balancer)]
        .filter(({ claim }) => claim === 'tagged to keep')
        .map(({ kind }) => ({ why: `a person has tagged the ${kind} to keep` })),
      ...this.neighboursOn(balancer)
        .filter(isFor)
        .map(() => this.neighbourWants(listener, balancer)),
    ];
  }

  private usersOfGroup(group: Thing): Want[] {
    const { world } = this;
    const maker = group.madeFor!;
    if (maker.cluster === world.neighbour) {
      if (!this.isAlive(maker)) return [];
      const isAttached = world.all('port', ({ uses = [] }) => uses.includes(group.id)).length > 0;
      const excuse = (deleter: Deleter) => !isAttached && this.looksLikeOurLeak(deleter);
      return [{ why: "the neighbour's Service uses the group", excuse }];
    }
    // A restored Service has its old node port, and the old group lets its traffic in until it has its own.
    const users = this.livesOf('home').filter(
      (life) =>
        this.isAlive(life) &&
        (life === maker ||
          (group.rules?.some(({ port }) => port === life.last.nodePort) &&
            world.home.portsOfNodes().some(({ uses }) => uses?.includes(group.id)) &&
            world.all('security group', ({ madeFor }) => madeFor === life).length === 0)),
    );
    return users.map(({ last }) => ({ why: `Service ${last.name} relies on the group` }));
  }

  private mentionsOf({ address = '' }: Thing): Want[] {
    return [...this.world.home.services.values()].flatMap((service) => {
      if (service.terminating) return [];
      if (service.externalIPs.includes(address))
        return { why: `Service ${service.name} has it in externalIPs` };
      return isLive(service) && service.addresses.includes(address)
        ? { why: `Service ${service.name} shows the address` }
        : [];
    });
  }

  private usersOfAddress(address: Thing): Want[] {
    const { world } = this;
    const askers = [...world.home.services.values()].filter(
      (service) => isLive(service) && service.loadBalancerIP === address.address,
    );
    const keepers = [...world.lives.values()].filter((life) => this.wishesFor(life, address));
    return [
      ...this.mentionsOf(address),
      ...askers.map(({ name }) => ({ why: `Service ${name} asks for the address` })),
      ...keepers.map((life) => ({
        why: `${life.cluster === world.home ? 'its' : "the neighbour's"} Service wished to keep or had pinned the address`,
        excuse: (deleter: Deleter) => this.whyWishIsHidden(life, address, deleter),
      })),
    ];
  }

  private wishesFor(life: Life, address: Thing) {
    return this.hasHeld(life, address) && (keeps(life.last) || life.last.loadBalancerIP === address.address);
  }

  private wantsOfReviewer(thing: Thing, deleter: Deleter): Want[] {
    if (deleter.command !== 'sweep' || !deleter.plan) return [];
    const { world } = this;
    const { approved, struck } = deleter.plan;
    if (!approved.includes(thing.id)) return [{ why: 'the plan does not list it' }];
    const balancerOf = (part: Thing) =>
      part.kind === 'security group'
        ? world.all('load balancer', ({ madeFor, name }) => {
            return madeFor === part.madeFor && name === madeFor?.cluster.markOf(madeFor.last);
          })[0]
        : world.balancerOf(part);
    return struck
      .flatMap((id) => world.things.get(id) ?? [])
      .filter((other) => balancerOf(thing) !== undefined && balancerOf(other) === balancerOf(thing))
      .map(({ kind }) => ({ why: `its ${kind} was struck out of the plan` }));
  }

  // --- What no program could have known

  private neighbourWants(thing: Thing, balancer: Thing): Want {
    const excuse = (deleter: Deleter) => {
      // A cluster that is gone has no Nodes and no subnet to compare with, and a person has reviewed the plan.
      const isOfGoneCluster = deleter.command === 'sweep' && deleter.isClusterGone && isPlanned(deleter);
      if (
        isOfGoneCluster &&
        this.world.neighbour.name === this.world.home.name &&
        !this.hasLiveMember(balancer)
      )
        return "a namesake's load balancer with no live member looks like a gone cluster's";
      if (this.showsNeighbour(thing)) return false;
      // The neighbour's controller has yet to change it, or ours has changed it back.
      if (this.livesOf('home').some((life) => this.hasHeld(life, balancer)))
        return 'the neighbour has left no trace on a load balancer of ours';
      // With our name, our subnet and no member to tell by, it is just what our controller would have made.
      const hasNamesake = this.livesOf('home').some(({ last }) => last.name === balancer.madeFor?.last.name);
      return (hasNamesake || isPlanned(deleter)) && "nothing tells the neighbour's load balancer from ours";
    };
    return { why: `the neighbour's Service uses the ${thing.kind}`, excuse };
  }

  private hasLiveMember(balancer: Thing) {
    const members = this.world.partsOf(balancer).flatMap((part) => part.members ?? []);
    return members.some(({ of }) => of?.cluster.nodes.includes(of.node));
  }

  /** Whether anything on a load balancer or a listener could not have come from the home cluster. */
  private showsNeighbour(thing: Thing) {
    const { home, neighbour } = this.world;
    const ourMarks = this.livesOf('home').map(({ last }) => home.markOf(last));
    const parts = [thing, ...this.world.partsOf(thing)];
    return parts.some(
      ({ name, tags, subnets = [], members = [] }) =>
        (neighbour.name !== home.name &&
          [name, ...tags].some((text) => text.includes(`_${neighbour.name}_`))) ||
        (subnets.some((subnet) => subnet !== home.subnet) &&
          !this.livesOf('home').some((life) => this.hasHeld(life, thing))) ||
        (thing.madeFor?.cluster === home &&
          tags.some((tag) => /^kube_/.test(tag) && !ourMarks.includes(tag))) ||
        members.some(
          ({ of, subnet, madeAt }) =>
            of?.cluster === neighbour &&
            // A member whose machine is gone, from before all our Nodes, may have been a Node of ours.
            (neighbour.nodes.includes(of.node) ||
              subnet !== home.subnet ||
              home.nodes.some(({ createdAt }) => createdAt < madeAt)),
        ),
    );
  }

  /** An address or a group that is on nothing shows only a name. A load balancer of the neighbour's casts doubt on it. */
  private looksLikeOurLeak(deleter: Deleter) {
    const { world } = this;
    const isNameInDoubt = world
      .all('load balancer', ({ name }) => name.startsWith(`kube_service_${world.home.name}_shop_`))
      .some(
        (balancer) =>
          balancer.madeFor?.cluster === world.neighbour &&
          this.showsNeighbour(balancer) &&
          !world.partsOf(balancer).some(isTagged),
      );
    return (
      world.neighbour.name === world.home.name &&
      takesUntagged(deleter) &&
      (isPlanned(deleter) || !isNameInDoubt) &&
      'only a name is on what a namesake cluster left loose'
    );
  }

  private whyWishIsHidden(life: Life, address: Thing, deleter: Deleter) {
    const { world } = this;
    const others = this.livesOf('home').filter((other) => other !== life);
    if (life.cluster === world.neighbour) {
      // The wish is in a cluster that Mooring cannot read.
      const isOurs = others.some((other) => this.hasHeld(other, address));
      if (isOurs) return 'the neighbour wished to keep an address of ours';
      const balancer = world.balancerOf(address);
      if (!balancer) return this.looksLikeOurLeak(deleter);
      return this.neighbourWants(balancer, balancer).excuse!(deleter);
    }
    if (this.seenWishes.get(life)?.has(address) || this.isAlive(life)) return false;
    // Once its status is cleared, a sharer that the guard never saw served looks like one that only pointed at it.
    const isSeen =
      this.seenInStatus.get(life)?.has(address) || life.last.addresses.includes(address.address ?? '');
    if (address.madeFor !== life && !isSeen)
      return "a Service had another's address only while the guard did not look";
    // Without the Service or a tag, a kept address looks just like a leak. The flag says so.
    if (takesUntagged(deleter) && !isTagged(address) && (life.isLost || !this.seenServing.has(address)))
      return 'an untagged address was kept by a Service that Mooring did not see leave with it';
    // The Service took its wish with it, and a later one of its name or with its address has wishes of its own.
    const hasHeir = others.some(
      (other) =>
        other.last.createdAt >= life.last.createdAt &&
        (this.hasHeld(other, address) || other.last.name === life.last.name),
    );
    if (life.isLost && hasHeir) return 'an unseen wish was followed by a later Service';
    // The tags that Mooring wrote before the wish outlive the record that would have doubted them.
    if (life.isLost && deleter.command === 'sweep' && world.formerIds.length > 0)
      return 'a wish was lost with its cluster before the guard saw it';
    // A sync that outlives its Service makes an address which that Service never had.
    return (
      address.madeAt >= (life.last.deletedAt ?? Infinity) && hasHeir && 'the address came after its Service'
    );
  }

  // --- Once faults stop, what remains is excused

  /** What the home cluster's controller made, nobody wants, and the guard should have deleted. */
  leftByGuard() {
    return this.remains().filter(
      (thing) => !this.excuse(this.whySpared(thing) || this.whyLeftToSweep(thing)),
    );
  }

  /** The same, after a sweep with every flag and a whole plan. */
  leftBySweep() {
    return this.remains().filter((thing) => !this.excuse(this.whySpared(thing) || this.whyNotSwept(thing)));
  }

  /** What the home cluster's controller made, and the report gives no way to find. */
  unreported(report: Reported[]) {
    const { world } = this;
    const rowOf = (thing: Thing | undefined) => report.find(({ id, reason }) => id === thing?.id && reason);
    return [...world.things.values()].filter((thing) => {
      if (thing.madeFor?.cluster !== world.home || rowOf(thing)) return false;
      const balancer = world.balancerOf(thing);
      if (thing.kind !== 'floating IP' && balancer && balancer !== thing) {
        if (balancer.madeFor || rowOf(balancer)) return false;
        if (thing.kind === 'pool') return false;
      }
      // A person has wiped the controller's marks off, or it never had any, and the guard had not seen it before.
      const isUnmarked =
        thing.kind === 'port' ||
        thing.name === 'keep-this' ||
        (thing.kind === 'floating IP' && thing.description === 'for the mail relay');
      return !this.excuse(isUnmarked && !this.isKnown(thing) && 'it bears no mark to be reported by');
    });
  }

  /** Mooring has seen it, and no other cluster ID, a former one included, has a claim to it. */
  private isKnown(thing: Thing) {
    const isOthers = thing.tags.includes(`mooring-cluster-${this.world.neighbour.id}`);
    return this.seenServing.has(thing) && this.world.formerIds.length === 0 && !isOthers;
  }

  private remains() {
    const { world } = this;
    return [...world.things.values()].filter((thing) => {
      if (thing.madeFor?.cluster !== world.home || thing.kind === 'pool') return false;
      const balancer = world.balancerOf(thing);
      // A port, and a listener of a load balancer that a controller made, stand or fall with it.
      if (balancer?.madeFor && (thing.kind === 'port' || thing.kind === 'listener')) return false;
      return this.wantsOf(thing).length === 0;
    });
  }

  /** Reasons to spare that outlast the want behind them. */
  private whySpared(thing: Thing): string | false {
    const { world } = this;
    const balancer = world.balancerOf(thing);
    const address = thing.kind === 'load balancer' ? world.addressOn(thing) : undefined;
    // Nothing shows that a person or the neighbour has lost interest.
    if ([thing, balancer].some((part) => part && this.everWantedByOthers.has(part)))
      return 'a person or the neighbour once wanted it';
    if (address && this.livesOf('neighbour').some((life) => this.hasHeld(life, address)))
      return 'a person or the neighbour once wanted it';
    // A Service that is gone cannot withdraw a pin or a wish.
    if (thing.kind === 'floating IP') {
      if (this.livesOf('home').some(({ everPinned }) => everPinned.has(thing.address ?? '')))
        return 'a Service pinned it';
      if (this.withSayOver(thing).some((life) => life.leftWishing || (life.everWished && life.isLost)))
        return 'a Service that had it left with a wish to keep';
    }
    return false;
  }

  private whyLeftToSweep(thing: Thing): string | false {
    const { world } = this;
    const balancer = world.balancerOf(thing);
    const maker = thing.madeFor!;
    const lives = this.livesOf('home');
    if (thing.kind !== 'listener' && balancer && balancer !== thing) {
      const excuse = this.whyLeftToSweep(balancer);
      if (excuse) return excuse;
    }
    if (!maker.isRecorded) return 'its Service came and went while the guard was down';
    if (world.formerIds.length > 0 && maker.isLost) return 'its record was lost with the cluster';
    if (balancer && lives.some((life) => !life.isRecorded && this.hasHeld(life, balancer)))
      return 'it bears the mark of a sharer that the guard never saw';
    if (thing.kind === 'floating IP' && this.withSayOver(thing).some(({ isLost }) => isLost))
      return 'a last state, which may have held a wish, was missed';
    if (this.seenServing.has(thing) || thing.kind === 'security group') return false;
    // The rest was never seen serving, so only a name says whose it is.
    if (thing.kind === 'port') return 'a port lost its load balancer before the guard saw it';
    if (thing.kind === 'floating IP' && !balancer)
      return !this.seenInStatus.get(maker)?.has(thing) && 'a loose address was never seen to serve';
    const members = balancer ? world.partsOf(balancer).flatMap((part) => part.members ?? []) : [];
    if (members.length > 0 && !members.some(({ of }) => of && world.home.nodes.includes(of.node)))
      return 'no member is a Node any more';
    return (
      world.home.name === 'kubernetes' && members.length === 0 && 'only the default cluster name is on it'
    );
  }

  private whyNotSwept(thing: Thing): string | false {
    const { world } = this;
    const balancer = world.balancerOf(thing);
    const port = thing.kind === 'port' ? thing : world.things.get(thing.parent ?? '');
    // Nothing on a VIP port names a cluster.
    if (!balancer && port?.kind === 'port' && !isTagged(port) && !this.seenServing.has(port))
      return 'a port lost its load balancer before the guard saw it';
    return thing.kind === 'listener' && "the sweep takes no listener off a person's load balancer";
  }

  private excuse(why: string | false) {
    if (why) this.excuses.push(why);
    return why;
  }

  private livesOf(cluster: 'home' | 'neighbour') {
    return [...this.world.lives.values()].filter((life) => life.cluster === this.world[cluster]);
  }

  /** The Services at home that have had the address, shared a load balancer with one that has, or have its maker's name. */
  private withSayOver(address: Thing) {
    const lives = this.livesOf('home');
    const balancers = lives.filter((life) => this.hasHeld(life, address)).flatMap((life) => life.balancers);
    return lives.filter(
      (life) =>
        life.last.name === address.madeFor?.last.name ||
        life.balancers.some((each) => balancers.includes(each)),
    );
  }

  private neighboursOn(balancer: Thing) {
    return this.livesOf('neighbour').filter(
      (life) => this.isAlive(life) && life.balancers.at(-1) === balancer,
    );
  }

  private isAlive({ last }: Life) {
    return isLive(last);
  }

  private hasHeld(life: Life, thing: Thing) {
    return thing.madeFor === life || life.balancers.includes(thing) || life.addresses.includes(thing);
  }
}
