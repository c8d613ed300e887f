/** cloud-provider-aws, leaks included. */
import { isLive, type Service } from '../world.js';
import { Controller, type Calls } from './controller.js';
import {
  afterUid,
  authorsTags,
  CLIENT_RULE,
  clusterTag,
  CPA_FINALIZER,
  frontGroupName,
  hashed,
  HEALTH_RULE,
  MANAGED,
  MTU_RULE,
  option,
  providerTags,
} from './names.js';
import { BALANCER, CLASSIC, GROUP, hasTags, Refused, RULE, TARGETS, type Item } from './vpc.js';

const ANYWHERE = '0.0.0.0/0';

export class CloudProvider extends Controller {
  protected readonly finalizer = CPA_FINALIZER;

  protected serves(service: Service) {
    return isLive(service) && !service.loadBalancerClass;
  }

  protected *ensure(service: Service): Calls<Item | undefined> {
    const type = option(service, 'type');
    if (type === 'external') return undefined;
    return yield* type === 'nlb' ? this.ensureNetwork(service) : this.ensureClassic(service);
  }

  private *ensureClassic(service: Service): Calls<Item> {
    const { vpc, cluster } = this;
    const [name, extra] = [afterUid(service), authorsTags(service)];
    const group =
      option(service, 'security-groups') ??
      (yield* this.provide(service, {
        ...{ kind: GROUP, name: `k8s-elb-${name}`, labels: { ...extra, ...clusterTag(cluster.name) } },
        description: `Security group for Kubernetes ELB ${name} (shop/${service.name})`,
      })).id;
    const isNew = !vpc.named(CLASSIC, name);
    const labels = { ...extra, ...providerTags(cluster.name, service.name) };
    const balancer = yield* this.provide(service, { kind: CLASSIC, name, labels, uses: [group] });
    if (!isNew) Object.assign(balancer.labels, extra);
    yield* this.provide(service, { kind: RULE, parent: this.nodeGroup.id, protocol: '-1', uses: [group] });
    balancer.targets = this.nodesAs('instance');
    return balancer;
  }

  private *ensureNetwork(service: Service): Calls<Item> {
    const { vpc, cluster } = this;
    const [name, extra, port] = [afterUid(service), authorsTags(service), service.nodePort];
    const labels = () => ({ ...extra, ...providerTags(cluster.name, service.name) });
    const uses: string[] = [];
    if (vpc.setting.managesGroups) {
      const group = yield* this.provide(service, {
        ...{ kind: GROUP, name: frontGroupName('kubernetes', service), description: MANAGED },
        labels: { ...extra, ...clusterTag(cluster.name) },
      });
      uses.push(group.id);
    }
    const balancer = yield* this.provide(service, { kind: BALANCER, name, labels: labels(), uses });
    if (balancer.type === 'application') throw new Refused('DuplicateLoadBalancerName');
    const targets = yield* this.provide(service, {
      ...{ kind: TARGETS, port, type: 'instance', labels: labels() },
      name: hashed(
        service.name,
        'sha1',
        cluster.name,
        'shop',
        service.name,
        80,
        port,
        'TCP',
        'instance',
        'TCP',
        10,
      ),
    });
    targets.targets = this.nodesAs('instance');
    yield vpc.forward(balancer, [targets]);
    const rule = { kind: RULE, parent: this.nodeGroup.id, protocol: 'tcp', port };
    yield* this.provide(service, { ...rule, range: '10.0.0.0/16', description: HEALTH_RULE + name });
    yield* this.provide(service, { ...rule, range: ANYWHERE, description: CLIENT_RULE + name });
    yield* this.provide(service, {
      ...rule,
      protocol: 'icmp',
      port: 3,
      range: ANYWHERE,
      description: MTU_RULE,
      sharedIn: cluster,
    });
    return balancer;
  }

  /** It looks only for the kind that the Service names now, and without that load balancer it has nothing to do. */
  protected *cleanUp(service: Service): Calls {
    const { vpc, cluster, nodeGroup } = this;
    const [name, type] = [afterUid(service), option(service, 'type')];
    const balancer = vpc.named(type === 'nlb' ? BALANCER : CLASSIC, name);
    if (!balancer || type === 'external') return;
    const rules = (test: (rule: Item) => boolean) =>
      hasTags(nodeGroup, clusterTag(cluster.name))
        ? vpc.ofKind(RULE, (rule) => rule.parent === nodeGroup.id && test(rule))
        : [];
    if (type === 'nlb') {
      yield* this.remove([balancer, ...vpc.targetGroupsOf(balancer)]);
      yield* this.remove(rules(({ description }) => description.endsWith(`=${name}`)));
      if (rules(({ description }) => description.startsWith(CLIENT_RULE)).length === 0)
        yield* this.remove(rules(({ description }) => description === MTU_RULE));
    } else {
      yield* this.remove([...rules(({ uses }) => uses[0] === balancer.uses[0]), balancer]);
    }
    const own = [`k8s-elb-${name}`, frontGroupName('kubernetes', service)];
    yield* this.remove(
      vpc.ofKind(GROUP, (group) => balancer.uses.includes(group.id) && own.includes(group.name)),
    );
  }
}
