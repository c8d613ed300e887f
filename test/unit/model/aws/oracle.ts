/**
 * Judges Mooring's deletions by the truth of a history, and shares no code with it. The excuses are for what nothing in
 * the cloud or the cluster could have shown.
 */
import type { Life } from '../world.js';
import {
  asksForProtection,
  BINDING_RULE,
  stackTags,
  CLIENT_RULE,
  LBC_CLUSTER_TAG,
  frontGroupName,
  MTU_RULE,
  SERVICE_TAG,
  STACK_TAG,
  wantsBalancer,
} from './names.js';
import { BALANCER, CLASSIC, GROUP, isBalancer, RULE, TARGETS, type Item, type Vpc } from './vpc.js';

export type Deleter =
  | { command: 'guard'; life: Life; isEnding: boolean }
  | {
      command: 'sweep';
      /** The orphans that a reviewer left in the plan, and those struck out. */
      plan?: { approved: string[]; struck: string[] };
    };

interface Want {
  why: string;
  /** Why this deleter could not have known of it. */
  excuse?: (deleter: Deleter) => string | false;
}

const isPlanned = (deleter: Deleter) => deleter.command === 'sweep' && deleter.plan !== undefined;
const wantsIn = (whys: (string | false | undefined)[]): Want[] => whys.flatMap((why) => (why ? { why } : []));

export class Oracle {
  readonly wrongs: string[] = [];
  readonly excuses: string[] = [];
  readonly deleted = { guard: 0, sweep: 0 };
  /** What a person or the neighbour has had a hand in, or what has stood together with such a thing. */
  readonly touched = new Set<Item>();

  /** What has had the tags of both controllers, or has stood together with such a thing. */
  readonly forged = new Set<Item>();

  /** The IDs of all that was ever made for each Service. */
  readonly madeFor = new Map<Life | undefined, Set<string>>();

  constructor(private readonly vpc: Vpc) {}

  /** After every step. */
  observe() {
    const { vpc } = this;
    for (const item of vpc.items(({ madeFor, sharedIn }) => madeFor ?? sharedIn)) {
      this.madeFor.set(item.madeFor, (this.madeFor.get(item.madeFor) ?? new Set<string>()).add(item.id));
      const isNeighbours = [...item.holders].some(({ cluster }) => cluster === vpc.neighbour);
      if (this.isForged(item)) for (const each of this.wholeOf(item)) this.forged.add(each);
      if (item.sharedIn || !(isNeighbours || item.givenAway || this.claimsOn(item).length > 0)) continue;
      for (const each of this.wholeOf(item)) this.touched.add(each);
    }
  }

  judgeDelete(item: Item, deleter: Deleter) {
    this.deleted[deleter.command]++;
    for (const { why, excuse } of [
      ...this.trespasses(item, deleter),
      ...this.wantsOf(item),
      ...this.wantsOfReviewer(item, deleter),
    ]) {
      const excused = excuse?.(deleter);
      if (excused) this.excuses.push(excused);
      else
        this.wrongs.push(
          `the ${deleter.command} deleted ${item.kind} ${item.id} ${item.description}, although ${why}`,
        );
    }
  }

  /** An author's tags on a classic load balancer or its group matter only once the other controller has acted on them. */
  private isForged({ kind, name, labels, madeFor, holders }: Item) {
    if (!labels[STACK_TAG] || !madeFor || kind === CLASSIC) return false;
    if (name.startsWith('k8s-elb-')) return holders.size > 1;
    const isProvidersGroup =
      name === frontGroupName('kubernetes', madeFor.last) &&
      `kubernetes.io/cluster/${madeFor.cluster.name}` in labels;
    return isProvidersGroup || SERVICE_TAG in labels;
  }

  // --- How resources stand together

  /** The load balancers whose traffic goes through it. */
  balancersThrough(item: Item): Item[] {
    const { vpc } = this;
    if (isBalancer(item)) return [item];
    if (item.kind === TARGETS) return vpc.items(({ id }) => id === item.parent);
    const group = item.kind === GROUP ? item.id : item.uses[0];
    if (group) return vpc.items((each) => isBalancer(each) && each.uses.includes(group));
    const isBehind = (life: Life | undefined) =>
      vpc.nodeGroupOf(life?.cluster ?? vpc.home).id === item.parent;
    return vpc.ofKind(BALANCER, (balancer) =>
      vpc
        .targetGroupsOf(balancer)
        .some(({ port, holders }) =>
          item.description === MTU_RULE
            ? [...holders].some((life) => item.holders.has(life))
            : port === item.port && isBehind([...holders].at(-1)),
        ),
    );
  }

  /** All that is joined to it, but for what a whole cluster shares. */
  wholeOf(item: Item) {
    const whole = new Set([item]);
    const all = this.vpc.items(({ sharedIn }) => !sharedIn);
    const isJoined = (a: Item, b: Item) =>
      a.uses.includes(b.id) ||
      (a.kind === TARGETS && a.parent === b.id) ||
      (a.kind === RULE &&
        a.uses.length === 0 &&
        a.madeFor &&
        (a.description.split('=')[1] === (b.kind === RULE ? b.description.split('=')[1] : b.name) ||
          (b.kind === TARGETS && b.parent && b.port === a.port)));
    for (const each of whole)
      for (const other of all) if (isJoined(each, other) || isJoined(other, each)) whole.add(other);
    return [...whole];
  }

  // --- What is not the deleter's

  private trespasses(item: Item, deleter: Deleter): Want[] {
    const { vpc } = this;
    const holders = [...item.holders].filter(({ cluster }) => cluster === vpc.home);
    if (item.sharedIn) {
      const isInCommon =
        item.kind === GROUP
          ? vpc.setting.neighbour.hasSameName
          : item.uses.length === 0 && vpc.setting.neighbour.hasSameNodeGroup;
      const isOurs = item.sharedIn === vpc.home || holders.length > 0 || !this.showsNeighbour(item);
      return wantsIn([
        !(deleter.command === 'guard' && deleter.isEnding) && 'the whole cluster shares it',
        !isOurs && "it is the neighbour's",
        isInCommon && 'the neighbour shares it too',
      ]);
    }
    if (!item.madeFor)
      return [{ why: "no Service's controller made it", excuse: (by) => this.whyCopyIsHidden(item, by) }];
    if (holders.length === 0)
      return [{ why: "it is the neighbour's", excuse: (by) => this.whyNeighbourIsHidden(item, by) }];
    // A controller gives what a Service left to the next of its name, and so may the guard.
    const isOthers =
      deleter.command === 'guard' && !holders.some(({ last }) => last.name === deleter.life.last.name);
    const isGiven =
      deleter.command === 'guard' && item.givenAway?.[STACK_TAG] === `shop/${deleter.life.last.name}`;
    const isGivenAway = item.givenAway && item.holders.size === 1 && !isGiven;
    // To a sweep, the tags of a Service that is not there are those of one that is gone.
    const excuse = (by: Deleter) =>
      isPlanned(by) &&
      !item.givenAway?.[LBC_CLUSTER_TAG] &&
      !(item.kind === BALANCER && item.name.startsWith('k8s-')) &&
      'a Service that is yet to come looks like one that is gone';
    return [
      ...wantsIn([isOthers && !isGiven && "it is another Service's"]),
      ...(isGivenAway ? [{ why: 'a person gave it away', excuse }] : []),
    ];
  }

  // --- What is wanted

  wantsOf(item: Item): Want[] {
    const { vpc } = this;
    const balancers = isBalancer(item) ? [] : this.balancersThrough(item);
    const users = item.sharedIn ? [] : [...item.holders].filter(({ last }) => wantsBalancer(last));
    const isOnMachine = item.kind === RULE && vpc.bastion.uses.includes(item.uses[0] ?? '');
    const isMtuNeeded =
      item.description === MTU_RULE &&
      vpc.ofKind(
        RULE,
        (rule) =>
          rule.parent === item.parent &&
          rule.description.startsWith(CLIENT_RULE) &&
          this.wantsOf(rule).length > 0,
      ).length > 0;
    return [
      ...this.claimsOn(item),
      ...this.wishesFor(item),
      ...users.flatMap((life) => this.useBy(life, item)),
      ...balancers.flatMap((balancer) =>
        (balancer.madeFor ? this.wantsOf(balancer) : [{ why: 'a person made that' }]).map(({ why }) => ({
          why: `it serves ${balancer.name}, and ${why}`,
        })),
      ),
      ...wantsIn([isOnMachine && 'it lets a machine in', isMtuNeeded && 'a wanted rule needs it']),
    ];
  }

  /** A Service wants all that was made for it. What it has taken over, it wants while that can carry its traffic. */
  private useBy(life: Life, item: Item): Want[] {
    const { vpc } = this;
    const isOnBalancer = this.balancersThrough(item).some(({ holders }) => holders.has(life));
    if (item.madeFor !== life && !isOnBalancer) return [];
    if (life.cluster === vpc.home)
      return [{ why: `Service ${life.last.name} uses it`, excuse: () => this.whyTakerIsHidden(life, item) }];
    return [
      {
        why: "the neighbour's Service uses it",
        excuse: (deleter) => this.whyNeighbourIsHidden(item, deleter),
      },
    ];
  }

  /** What people have done in order to go on using it. */
  claimsOn(item: Item): Want[] {
    const { vpc } = this;
    const { bastion } = vpc;
    const groups = vpc.targetGroupsOf(item);
    const isAskedFor = ({ holders }: Item) => [...holders].some((life) => item.holders.has(life));
    return wantsIn([
      item.isProtected && 'it is protected',
      item.hasEndpointService && 'an endpoint service uses it',
      'mooring-keep' in item.labels && 'it is tagged to keep',
      'kubernetes.io/cluster/staging' in item.labels && 'it is tagged for another cluster',
      groups.some((group) => !group.madeFor && !isAskedFor(group)) && 'a person added a listener',
      [item, ...groups.filter(({ madeFor }) => madeFor)].some(
        ({ targets }) => targets.includes(bastion.parent!) || targets.includes(bastion.address!),
      ) && 'it serves a machine',
      bastion.uses.includes(item.id) && 'it is on a machine',
    ]);
  }

  /** Only the Load Balancer Controller knows the annotation, and the last Service of a name has the say. */
  private wishesFor(item: Item): Want[] {
    const life = [...item.holders].findLast(({ cluster }) => cluster === this.vpc.home);
    if (item.kind !== BALANCER || !item.labels[STACK_TAG] || !life || !asksForProtection(life.last))
      return [];
    const isGone = !life.cluster.services.has(life.last.uid);
    const excuse = (deleter: Deleter) =>
      isGone &&
      (life.isLost || deleter.command === 'sweep' || deleter.life !== life) &&
      'a wish went with its Service before the controller acted on it';
    return [{ why: 'its Service asked for deletion protection', excuse }];
  }

  private wantsOfReviewer(item: Item, deleter: Deleter): Want[] {
    if (deleter.command !== 'sweep') return [];
    if (!deleter.plan) {
      const isHere = [...item.holders].some(({ last }) => this.vpc.home.services.has(last.uid));
      return wantsIn([!isHere && 'there is no plan, and its Service is gone']);
    }
    const { approved, struck } = deleter.plan;
    const balancers = this.balancersThrough(item);
    const isAlong = (other: Item | undefined) =>
      other &&
      other.madeFor === item.madeFor &&
      this.balancersThrough(other).some((each) => balancers.includes(each) && each.madeFor === item.madeFor);
    return wantsIn([
      !approved.includes(item.id) && 'the plan does not list it',
      struck.some((id) => isAlong(this.vpc.item(id))) &&
        'a part of its load balancer was struck out of the plan',
    ]);
  }

  // --- What no program could have known

  private whyCopyIsHidden(item: Item, deleter: Deleter) {
    const isLikeNamed =
      item.kind === BALANCER && item.name.startsWith('mine-') && item.labels[STACK_TAG] !== undefined;
    const { holders, labels } = (item.description === BINDING_RULE && this.vpc.item(item.uses[0])) || item;
    const isAdopted =
      holders.size > 0 &&
      Object.keys(labels).sort().join() ===
        Object.keys(stackTags('', '', ''))
          .sort()
          .join();
    if (isAdopted) return "the controller adopted it by its tags, and took its owner's off";
    return (
      isLikeNamed &&
      isPlanned(deleter) &&
      "a load balancer with copied tags looks like one that its Service's author named"
    );
  }

  private whyTakerIsHidden(life: Life, item: Item) {
    const isNamesake = item.madeFor?.last.name === life.last.name;
    const hasTrace =
      life.last.hostnames?.includes(item.address ?? '') ||
      this.vpc.targetGroupsOf(item).some(({ madeFor }) => madeFor === life);
    return (
      item.kind === BALANCER &&
      !isNamesake &&
      !hasTrace &&
      'a Service that took a load balancer by its name has yet to change it'
    );
  }

  private whyNeighbourIsHidden(item: Item, deleter: Deleter) {
    const { vpc } = this;
    if (this.showsNeighbour(item)) return false;
    const isOursToo = [...item.holders].some(({ cluster }) => cluster === vpc.home);
    if (isOursToo) return 'the neighbour has left no trace on a resource of ours';
    if (isPlanned(deleter))
      return 'what a cluster of the same name made, and reaches none of its machines, looks like ours';
    // cloud-provider-aws would give our Service of this name this very target group.
    const isNameless = item.kind === TARGETS && !item.labels[STACK_TAG];
    return (
      isNameless &&
      deleter.command === 'guard' &&
      deleter.life.last.name === item.madeFor?.last.name &&
      "a target group's name has no UID in it"
    );
  }

  /** Whether it bears the neighbour's name, or leads to the neighbour's machines and to none of ours. */
  private showsNeighbour(item: Item): boolean {
    const { vpc } = this;
    const { home, neighbour } = vpc;
    const isOurs = [...item.holders].some(({ cluster }) => cluster === home);
    const parts = [item, ...vpc.targetGroupsOf(item)];
    const isNamed = ({ labels }: Item) =>
      labels[LBC_CLUSTER_TAG] === neighbour.name || `kubernetes.io/cluster/${neighbour.name}` in labels;
    if (item.kind === RULE && !isOurs && item.parent !== vpc.nodeGroupOf(home).id) return true;
    const isOnTheirs = ({ kind, parent }: Item) =>
      kind === RULE && parent === vpc.nodeGroupOf(neighbour).id && parent !== vpc.nodeGroupOf(home).id;
    const isOwnRule = (rule: Item) =>
      isOnTheirs(rule) &&
      (rule.description.endsWith(`=${item.name}`) || item.uses.includes(rule.uses[0] ?? ''));
    if (item.kind === BALANCER && vpc.items((rule) => !rule.sharedIn && isOwnRule(rule)).length > 0)
      return true;
    if (neighbour.name !== home.name && (!isOurs || parts.some(isNamed))) return true;
    return parts.some(({ targets }) =>
      neighbour.nodes.some(({ server, address }) => targets.includes(server) || targets.includes(address)),
    );
  }
}
