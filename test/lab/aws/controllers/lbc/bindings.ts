import { isDeepStrictEqual } from 'node:util';
import { Informer } from '../../../occm/stand-in/informer.js';
import { keyOf } from '../../../occm/stand-in/service.js';
import type { WorkQueue } from '../../../occm/stand-in/work-queue.js';
import { eventually } from '../../../wait.js';
import { ignoring, type Instance, type Rule } from '../account.js';
import type { Service } from '../service.js';
import type { StandIn } from '../stand-in.js';
import { BINDING_FINALIZER, BINDING_TYPE, bindingsIn, type Binding } from './crds.js';

const SHARED = 'elbv2.k8s.aws/targetGroupBinding=shared';

const pathOf = ({ metadata }: Binding) => `${bindingsIn(metadata.namespace)}/${metadata.name}`;

/** Every TargetGroupBinding, whoever made it: its targets, and the nodes' rules. The lab has no Pods to be targets. */
export class Bindings {
  private readonly informer: Informer<Binding>;
  private readonly queue: WorkQueue;
  /** It closes only the groups that have the cluster's tag, or that it has opened since it started. */
  private readonly opened = new Set<string>();
  /** The spec with which each binding last had a whole pass. */
  private readonly observed = new Map<string, unknown>();

  constructor(private readonly standIn: StandIn) {
    this.informer = new Informer(standIn.api, bindingsIn(), standIn.signal);
    this.queue = standIn.queue(1, (key) => this.sync(key));
  }

  start(): Promise<void> {
    const intent = (binding?: Binding) => [binding?.spec, binding?.metadata.deletionTimestamp];
    return this.informer.start((old, current) => {
      if (current && !isDeepStrictEqual(intent(old), intent(current))) this.queue.add(keyOf(current));
    });
  }

  /** Those of one Service, or all. */
  revisit(serviceKey?: string): void {
    for (const [key, { metadata, spec }] of this.informer.items)
      if (!serviceKey || serviceKey === `${metadata.namespace}/${spec.serviceRef.name}`) this.queue.add(key);
  }

  /** Leaves the Service with exactly these, told apart by target group. It waits for each pass and each delete. */
  async set({ metadata: { namespace, name } }: Service, wanted: { name: string; spec: Binding['spec'] }[]) {
    const { api, signal } = this.standIn;
    const labels = { 'service.k8s.aws/stack-namespace': namespace!, 'service.k8s.aws/stack-name': name };
    const selector = Object.entries(labels).map((pair) => pair.join('='));
    const present = await api.list<Binding>(`${bindingsIn(namespace)}?labelSelector=${selector.join()}`);
    const isFor = (spec: Binding['spec']) => (each: { spec: Binding['spec'] }) =>
      each.spec.targetGroupARN === spec.targetGroupARN;
    for (const { name, spec } of wanted) {
      signal.throwIfAborted();
      const old = present.find(isFor(spec));
      const binding = await (old
        ? api.patch<Binding>(pathOf(old), { spec: { networking: null, ...spec } })
        : api.create<Binding>(bindingsIn(namespace), { ...BINDING_TYPE, metadata: { name, labels }, spec }));
      await eventually(() => isDeepStrictEqual(this.observed.get(binding.metadata.uid), binding.spec), {
        signal,
      });
    }
    for (const binding of present.filter(({ spec }) => !wanted.some(isFor(spec)))) {
      signal.throwIfAborted();
      await api.delete(pathOf(binding));
      await eventually(async () => !(await api.find(pathOf(binding))), { signal });
    }
  }

  private async sync(key: string): Promise<void> {
    const { account, cluster } = this.standIn;
    const binding = this.informer.items.get(key);
    if (!binding) return;
    const { finalizers = [], deletionTimestamp, uid } = binding.metadata;
    const hasFinalizer = finalizers.includes(BINDING_FINALIZER);
    if (deletionTimestamp && !hasFinalizer) return;
    if (!hasFinalizer) await this.setFinalizers(binding, [...finalizers, BINDING_FINALIZER]);

    const instances = await account.instancesOf(cluster.nodes.items.values());
    const port = this.nodePortOf(binding);
    await account
      .setTargets(binding.spec.targetGroupARN, port ? instances : [], port)
      .catch(ignoring('TargetGroupNotFound'));
    await this.setNodeRules(instances);
    this.observed.set(uid, binding.spec);
    if (deletionTimestamp)
      await this.setFinalizers(
        binding,
        finalizers.filter((each) => each !== BINDING_FINALIZER),
      );
  }

  private async setFinalizers(binding: Binding, finalizers: string[]): Promise<void> {
    this.standIn.signal.throwIfAborted();
    const { resourceVersion } = binding.metadata;
    await this.standIn.api.patch(pathOf(binding), { metadata: { finalizers, resourceVersion } });
  }

  /** A binding whose Service has gone has no targets, and so needs no rule. */
  private nodePortOf({ metadata, spec }: Binding): number | undefined {
    if (metadata.deletionTimestamp || spec.targetType !== 'instance') return undefined;
    const service = this.standIn.cluster.services.items.get(`${metadata.namespace}/${spec.serviceRef.name}`);
    return service?.spec.ports.find(({ port }) => port === spec.serviceRef.port)?.nodePort;
  }

  /** One rule for each source and protocol, from the lowest port of any binding to the highest. */
  private async setNodeRules(instances: Instance[]): Promise<void> {
    const { account } = this.standIn;
    const merged = new Map<string, Required<Rule>>();
    for (const binding of [...this.informer.items.values()].filter((each) => this.nodePortOf(each)))
      for (const { from, ports } of binding.spec.networking?.ingress ?? [])
        for (const source of from.map(({ securityGroup }) => securityGroup.groupID))
          for (const each of ports) {
            const [protocol, port] = [each.protocol.toLowerCase(), Number(each.port)];
            const { from = port, to = port } = merged.get(source + protocol) ?? {};
            const range = { from: Math.min(from, port), to: Math.max(to, port) };
            merged.set(source + protocol, { protocol, source, description: SHARED, ...range });
          }

    const groups = await account.groups();
    const open = merged.size > 0 ? account.nodeGroups(instances, groups) : [];
    for (const { id } of open) this.opened.add(id);
    for (const group of groups.filter((each) => this.opened.has(each.id) || account.isOfCluster(each)))
      await account.setRules(
        group,
        open.includes(group) ? [...merged.values()] : [],
        (rule) => rule.description === SHARED,
      );
  }
}
