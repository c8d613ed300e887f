/** The AWS Load Balancer Controller. It finds what is a Service's by two tags alone. */
import type { Service } from '../world.js';
import { Controller, type Calls } from './controller.js';
import {
  ACTIONS,
  asksForProtection,
  authorsTags,
  backendGroupName,
  balancerName,
  BINDING_RULE,
  frontGroupName,
  hashed,
  isAnnotated,
  LBC_CLASS,
  LBC_CLUSTER_TAG,
  LBC_FINALIZER,
  MANAGED,
  option,
  ROLE_TAG,
  STACK_TAG,
  stackTags,
} from './names.js';
import { BALANCER, GROUP, hasTags, Refused, RULE, TARGETS, type Item } from './vpc.js';

export class LoadBalancerController extends Controller {
  protected readonly finalizer = LBC_FINALIZER;
  /** For each Service's name, the rule that its TargetGroupBinding needs. A binding outlives a Service that is forced away. */
  private readonly bindings = new Map<string, Item>();

  protected serves(service: Service) {
    const { terminating, loadBalancerClass } = service;
    return !terminating && (loadBalancerClass ? loadBalancerClass === LBC_CLASS : isAnnotated(service));
  }

  protected *ensure(service: Service): Calls<Item> {
    const { vpc, cluster } = this;
    const { admits } = vpc.setting;
    const brought = option(service, 'security-groups');
    const uses = brought ? [brought] : [];
    if (!brought && admits !== 'ranges') {
      const backend = admits === 'backend group' ? [yield* this.provide(service, this.backendGroup)] : [];
      const name = frontGroupName(cluster.name, service);
      const front = yield* this.part(service, 'ManagedLBSecurityGroup', {
        kind: GROUP,
        name,
        description: MANAGED,
      });
      uses.push(...[front, ...backend].map(({ id }) => id));
    }

    const targets = [yield* this.targetGroup(service, service.name)];
    const [action] = JSON.parse(service.annotations[ACTIONS] ?? '[]');
    if (action?.serviceName) targets.push(yield* this.targetGroup(service, action.serviceName));
    const named = vpc.item(action?.targetGroupARN);
    if (named) targets.push(yield* this.provide(service, named, named));

    const scheme = option(service, 'scheme') ?? 'internal';
    yield* this.removeBalancers(
      this.stackOf(service, BALANCER).filter((each) => (each.scheme ?? 'internal') !== scheme),
    );
    const name = option(service, 'name') ?? balancerName(cluster.name, service);
    const taken = vpc.named(BALANCER, name);
    if (taken && (taken.type === 'application' || (taken.scheme ?? 'internal') !== scheme))
      throw new Refused('DuplicateLoadBalancerName');
    const balancer = yield* this.part(service, 'LoadBalancer', { kind: BALANCER, name, scheme, uses });
    if (this.stackOf(service, BALANCER).includes(balancer)) vpc.setGroups(balancer, uses);
    if (option(service, 'attributes')) balancer.isProtected = asksForProtection(service);
    yield vpc.forward(balancer, targets);

    for (const group of targets) if (group !== named) group.targets = this.nodesAs(group.type!);
    if (!brought) {
      const rule = { kind: RULE, parent: this.nodeGroup.id, protocol: 'tcp', description: BINDING_RULE };
      const source = {
        'backend group': { uses: uses.slice(1), port: 8080, sharedIn: cluster },
        'front group': { uses, port: 8080 },
        ranges: { range: '10.0.0.0/16', port: targets[0]!.port, sharedIn: cluster },
      }[admits];
      this.bind(service, yield* this.provide(service, { ...rule, ...source }));
    }
    yield* this.remove(this.stackOf(service, TARGETS).filter((group) => !targets.includes(group)));
    return balancer;
  }

  protected *cleanUp(service: Service): Calls {
    const { vpc } = this;
    if (asksForProtection(service)) throw new Refused('deletion_protection is enabled');
    yield* this.removeBalancers(this.stackOf(service, BALANCER));
    yield this.bind(service, undefined);
    yield* this.remove([...this.stackOf(service, TARGETS), ...this.stackOf(service, GROUP)]);
    yield* this.remove(
      vpc.ofKind(GROUP, (group) => group.name === this.backendGroup.name && !vpc.refusal(group)),
    );
  }

  get backendGroup() {
    const { cluster } = this;
    return {
      ...{ kind: GROUP, name: backendGroupName(cluster.name), sharedIn: cluster },
      description: '[k8s] Shared Backend SecurityGroup for LoadBalancer',
      labels: { [LBC_CLUSTER_TAG]: cluster.name, 'elbv2.k8s.aws/resource': 'backend-sg' },
    };
  }

  /** Changes one binding, and revokes the rule that no binding needs any more. */
  bind({ name }: Pick<Service, 'name'>, rule: Item | undefined) {
    const earlier = this.bindings.get(name);
    if (rule) this.bindings.set(name, rule);
    else this.bindings.delete(name);
    if (earlier?.description === BINDING_RULE && ![...this.bindings.values()].includes(earlier))
      this.vpc.remove(earlier);
  }

  private *removeBalancers(balancers: Item[]): Calls {
    for (const balancer of balancers) balancer.isProtected = false;
    yield* this.remove(balancers);
  }

  private targetGroup(service: Service, backend: string) {
    const type = option(service, 'nlb-target-type') ?? 'instance';
    const port = type === 'ip' ? 8080 : service.nodePort;
    const uids = backend === service.name ? service.uid : `${service.uid}${backend}`;
    const name = hashed(backend, 'sha256', this.cluster.name, uids, port, 80, type, 'TCP', 'TCP', 10);
    return this.part(service, `shop/${backend}:80`, { kind: TARGETS, name, port, type });
  }

  /** Adopts what has the tags, whoever made it, and takes every other tag off that. */
  private part(service: Service, role: string, fields: Partial<Item> & { kind: string }) {
    const labels = { ...authorsTags(service), ...stackTags(this.cluster.name, service.name, role) };
    const found = this.stackOf(service, fields.kind).find(
      (each) => each.labels[ROLE_TAG] === role && each.type === fields.type,
    );
    if (found) Object.assign(found, { labels });
    return this.provide(service, { ...fields, labels }, found);
  }

  private stackOf({ name }: Service, kind: string) {
    const tags = { [LBC_CLUSTER_TAG]: this.cluster.name, [STACK_TAG]: `shop/${name}` };
    return this.vpc.ofKind(kind, (item) => hasTags(item, tags));
  }
}
