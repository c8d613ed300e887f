/** Once faults stop, whatever the home cluster's controllers made must be gone, or excused and reported. */
import type { Life } from '../world.js';
import { STYLES } from './manifests.js';
import { asksForProtection, option, SERVICE_TAG, STACK_TAG } from './names.js';
import type { Oracle } from './oracle.js';
import { BALANCER, CLASSIC, INTERFACE, isBalancer, RULE, TARGETS, type Item, type Vpc } from './vpc.js';

export class Leaks {
  constructor(
    private readonly vpc: Vpc,
    private readonly oracle: Oracle,
  ) {}

  /** A teardown may wait for what someone else holds, if it names the holder. */
  unexplained(stuck: string[]) {
    const { vpc } = this;
    const holders = vpc.items((item) => item.kind === RULE || item.kind === INTERFACE);
    return stuck.filter((message) => {
      const isHeld =
        holders.some(({ id }) => message.split(' is held by ')[1]?.includes(id)) ||
        (message.includes('ResourceInUse') && vpc.items((item) => item.hasEndpointService).length > 0);
      return !this.excuse(isHeld && 'the teardown waits for a holder that it names');
    });
  }

  leftByGuard(isDrained: boolean) {
    const own = this.remains().filter(
      (item) => !this.excuse(this.whySpared(item) || this.whyLeftToSweep(item)),
    );
    const { hasSameName, hasSameNodeGroup } = this.vpc.setting.neighbour;
    const isAlone =
      !hasSameName &&
      !hasSameNodeGroup &&
      this.vpc.items((item) => item.madeFor ?? item.name.startsWith('mine-')).length === 0;
    const shared = this.vpc.items((item) => item.sharedIn === this.vpc.home && this.isKnownAsNodes(item));
    const isUnused =
      shared.every((item) => this.oracle.wantsOf(item).length === 0) &&
      this.vpc.ofKind(BALANCER).length === 0;
    const isHeld = this.vpc.ofKind(RULE, (rule) => !shared.includes(rule)).length > 0;
    return [...own, ...(isDrained && isAlone && isUnused && !isHeld ? shared : [])];
  }

  leftBySweep() {
    return this.remains().filter((item) => !this.excuse(this.whySpared(item)));
  }

  unreported(report: { id: string }[]) {
    const { vpc } = this;
    // A rule can be found from the group that it admits.
    const isListed = ({ id, kind, uses }: Item) =>
      report.some((row) => row.id === id || (kind === RULE && row.id === uses[0]));
    return vpc
      .items((item) => item.madeFor?.cluster === vpc.home && !isListed(item))
      .filter((item) => !this.excuse(this.whyUnmarked(item)));
  }

  private remains() {
    return this.vpc.items(
      (item) => item.madeFor?.cluster === this.vpc.home && this.oracle.wantsOf(item).length === 0,
    );
  }

  /** Whether anything tells the group that a rule is on from a person's copy of the nodes' group. */
  private isKnownAsNodes({ kind }: Item) {
    const { home, setting } = this.vpc;
    return (
      kind !== RULE ||
      home.nodes.length > 0 ||
      (setting.isNodeGroupTagged && !setting.neighbour.hasSameNodeGroup)
    );
  }

  private whyUnmarked(item: Item) {
    if (!this.oracle.wholeOf(item).every((each) => this.isKnownAsNodes(each)))
      return "with no Node left, a rule on a group that is not only this cluster's looks like a copy";
    const admitted = this.vpc.item(item.uses[0]);
    return (
      item.kind === RULE &&
      admitted !== undefined &&
      admitted.madeFor !== item.madeFor &&
      'a rule for a group that a Service brought bears no mark'
    );
  }

  /** Reasons to spare that are no want. */
  private whySpared(item: Item): string | false {
    const whole = this.oracle.wholeOf(item);
    if (
      whole.some(
        (each) =>
          this.oracle.touched.has(each) ||
          (!each.madeFor && each.kind !== INTERFACE && each.holders.size === 0),
      )
    )
      return 'a person or the neighbour has had a hand in it';
    if (whole.some(({ labels }) => Object.keys(labels).some((key) => key.startsWith('mooring-cluster-'))))
      return "its author has given it a tag of Mooring's";
    if (whole.some((each) => this.oracle.forged.has(each))) return "it has had both controllers' tags";
    const isMisnamed = ({ kind, name, labels }: Item) =>
      kind === BALANCER &&
      name.startsWith('k8s-') &&
      !name.startsWith(`k8s-${labels[STACK_TAG]?.replace('/', '-')}-`);
    if (whole.some(isMisnamed)) return "its author gave it another Service's name";
    const makers = new Set(whole.flatMap(({ madeFor }) => madeFor?.last.name ?? []));
    const isMixed = [SERVICE_TAG, STACK_TAG].every((tag) =>
      whole.some(({ kind, labels }) => kind !== CLASSIC && labels[tag]),
    );
    if (makers.size > 1 || isMixed) return "it is joined to another Service's, or to the other controller's";
    if (whole.some((each) => each.kind === TARGETS && !each.madeFor))
      return 'it forwards to a target group that only its Service could vouch for';
    if (
      whole.some((each) => isBalancer(each) && this.livesOf(each).some(({ last }) => asksForProtection(last)))
    )
      return 'its Service asked for protection';
    return this.whyUnmarked(item);
  }

  private whyLeftToSweep(item: Item): string | false {
    const lives = this.livesOf(item);
    if (lives.some(({ isRecorded }) => !isRecorded)) return 'its Service left no record';

    const namesakes = [...this.vpc.lives.values()].filter(
      ({ last }) => last.name === item.madeFor?.last.name,
    );
    if (namesakes.some(({ states }) => states.some(asksForProtection)))
      return "a wish for protection stands if it went with the type, or was a successor's";
    if (this.wasClaimedByAnother(item))
      return "a record gives up what another Service has taken up, and that one's record cannot prove it";

    const isPortReused =
      [...this.vpc.lives.values()].filter(({ last }) => last.nodePort === item.port).length > 1;
    if (item.kind === RULE && isPortReused) return "another Service had the rule's node port";
    const servesNodes = this.vpc.home.nodes.some(({ server }) => item.targets.includes(server));
    if (item.kind === TARGETS && item.labels[SERVICE_TAG] && !item.parent && !servesNodes)
      return "a loose target group with no Node in it could be a twin cluster's";
    const isNameTaken = [...this.vpc.lives.values()].some(({ last }) =>
      item.description.endsWith(`=${option(last, 'name')}`),
    );
    if (isNameTaken) return "another load balancer had the name in the rule's description";
    const whole = this.oracle.wholeOf(item);
    const isNamedByAuthor = whole.some(
      (each) =>
        each.kind === BALANCER &&
        !each.name.startsWith(`k8s-shop-${each.madeFor?.last.name}-`) &&
        each.labels[STACK_TAG],
    );
    if (isNamedByAuthor && whole.length === 1)
      return 'nothing but tags is on a load balancer that its author named';
    return (
      item.kind === TARGETS &&
      !item.name.startsWith(`k8s-shop-${item.madeFor?.last.name}-`) &&
      'nothing but tags is on a loose target group for another backend'
    );
  }

  /** Another Service has named something that was made with it, or was of Auto Mode and had its Service's name. */
  private wasClaimedByAnother({ madeFor }: Item) {
    const ids = this.oracle.madeFor.get(madeFor) ?? [];
    return [...this.vpc.lives.values()].some(
      (life) =>
        life !== madeFor &&
        life.states.some(
          ({ name, annotations, loadBalancerClass }) =>
            Object.values(annotations).some((value) => [...ids].some((id) => value.includes(id))) ||
            (name === madeFor?.last.name && loadBalancerClass === STYLES['auto mode'].loadBalancerClass),
        ),
    );
  }

  private livesOf(item: Item): Life[] {
    return this.oracle.wholeOf(item).flatMap(({ holders }) => [...holders]);
  }

  private excuse(why: string | false) {
    if (why) this.oracle.excuses.push(why);
    return why;
  }
}
