import { z } from 'zod';
import type { Interpreter, Source } from '../conventions/convention.js';
import { isConflict, isGone, KubeError, type KubeApi } from '../kube/api.js';
import { Cache, type Change } from '../kube/cache.js';
import { announce } from '../kube/events.js';
import { NODES, Nodes, NodeSchema, type Node } from '../kube/node.js';
import { changeCondition, changeMetadata, readService, SERVICES } from '../kube/service-api.js';
import { isHeld, AbridgedServiceSchema, type Named, type Service } from '../kube/service.js';
import type { Clock } from '../support/clock.js';
import { Multimap } from '../support/multimap.js';
import { FINALIZER } from '../support/names.js';
import { oneLine } from '../support/text.js';
import type { Logger } from '../telemetry/log.js';
import type { Effect } from './effects.js';
import type { WatchedCluster } from './gather.js';
import { recordKeys, serviceKeys } from '../record/references.js';
import { indexMentions, readSource } from '../record/sources.js';
import { CUSTOM_RESOURCES, type RecordStore } from '../record/api.js';
import { isInert, type InertRecord, type LoadBalancerRecord } from '../record/record.js';

export interface ClusterOptions {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  clusterId: string;
  /** The names of the conventions whose records are in force. */
  conventions: readonly string[];
  interpret: Interpreter;
  /** Other kinds of object whose mention of a resource spares it. */
  sources: readonly Source[];
  store?: RecordStore;
  /** Set by a caller that holds and releases the Services itself, and does its own reporting. */
  writesOnlyRecords?: boolean;
  onServiceChange(change: Change<Service>): void;
  onRecordChange(change: Change<LoadBalancerRecord | InertRecord>): void;
}

/** The API server would not take Mooring's finalizer off a Service, as when an admission policy forbids it. */
export class ReleaseRefused extends Error {}

/** The guard's view of Kubernetes, and its only way of writing to it. */
export class Cluster implements WatchedCluster {
  /** Unfiltered: under a field selector, a change of type would arrive as a deletion. */
  readonly services: Cache<Service>;
  readonly records: Cache<LoadBalancerRecord | InertRecord>;
  readonly nodeCache: Cache<Node>;
  private readonly store: RecordStore;
  private nodeIndex: Nodes | undefined;
  private objectMentions = new Multimap<string>();
  private readonly finals = new Map<string, Service>();
  private readonly stranded = new WeakSet<Service>();
  private readonly finalsIndex = new Multimap<string>();

  constructor(private readonly options: ClusterOptions) {
    const { api, clock, log, clusterId, conventions } = options;
    this.store = options.store ?? CUSTOM_RESOURCES;
    this.services = new Cache({
      ...{ api, clock, log },
      path: SERVICES,
      schema: AbridgedServiceSchema.transform(options.interpret),
      indexKeys: serviceKeys,
      onChange: (change) => {
        if (change.final) {
          this.finals.set(change.uid, change.final);
          this.finalsIndex.add(serviceKeys(change.final), change.uid);
        }
        options.onServiceChange(change);
      },
    });
    this.records = new Cache({
      ...{ api, clock, log },
      path: this.store.path,
      labelSelector: this.store.labelSelector,
      schema: this.store.schema(clusterId, conventions),
      indexKeys: (record) => (isInert(record) ? [] : recordKeys(record)),
      onChange: (change) => options.onRecordChange(change),
    });
    this.nodeCache = new Cache({
      ...{ api, clock, log },
      path: NODES,
      schema: NodeSchema,
      indexKeys: () => [],
      onChange: () => (this.nodeIndex = undefined),
    });
  }

  service(uid: string): Service | undefined {
    return this.services.get(uid);
  }

  final(uid: string): Service | undefined {
    return this.finals.get(uid);
  }

  /** To be called once the last state is in the record. */
  forgetFinal(final: Service): void {
    this.finals.delete(final.uid);
    this.finalsIndex.remove(serviceKeys(final), final.uid);
  }

  record(uid: string): LoadBalancerRecord | undefined {
    const record = this.records.get(uid);
    return record && isInert(record) ? undefined : record;
  }

  find(key: string): string[] {
    const cached = [...this.services.find(key), ...this.records.find(key)];
    return [...cached.map(({ uid }) => uid), ...this.finalsIndex.get(key)];
  }

  objectsMentioning(key: string): readonly string[] {
    return this.objectMentions.get(key);
  }

  nodes(): Nodes {
    const { nodeCache } = this;
    if (!nodeCache.isFresh())
      return new Nodes([], `cannot watch Nodes: ${nodeCache.failure ?? 'the watch is silent'}`);
    return (this.nodeIndex ??= new Nodes(nodeCache.all()));
  }

  clockOffset(): number {
    return this.options.api.clockOffset();
  }

  watchingSince(): number {
    return this.services.listedAt;
  }

  isFresh(): boolean {
    return this.services.isFresh() && this.records.isFresh();
  }

  /** The test before a delete: the API server itself confirms that no claim on the resource has been missed. */
  async confirm(uid: string, named: Named, maxAge: number): Promise<boolean> {
    if (!this.services.demandCurrent() || !(await this.agreesAbout(uid, named))) return false;
    await Promise.all([this.services.catchUp(maxAge), this.readSources()]);
    return true;
  }

  async readSources(): Promise<void> {
    const { api, sources } = this.options;
    const objects = await Promise.all(sources.map((source) => readSource(api, source, z.unknown())));
    this.objectMentions = indexMentions(objects.flat());
  }

  /** Asks the API server itself what bears this name now, whatever its UID, and whether the cache agrees. */
  async agreesAbout(uid: string, named: Named): Promise<boolean> {
    const actual = await readService(this.options.api, named);
    if (actual && this.service(actual.uid)?.resourceVersion !== actual.resourceVersion) return false;
    return actual?.uid === uid || this.service(uid) === undefined;
  }

  /** Stops at the first write that fails. Each one conflicts if what it was decided on has changed. */
  async apply(effects: readonly Effect[], decidedOn?: Service): Promise<void> {
    const { api, clock, writesOnlyRecords } = this.options;
    let service = decidedOn;
    for (const effect of effects) {
      if (writesOnlyRecords && !('record' in effect)) continue;
      switch (effect.type) {
        case 'saveRecord':
          await this.save(effect.record);
          break;
        case 'endRecord':
          await this.store.delete(api, effect.record);
          this.records.forget(effect.record.uid);
          break;
        case 'announce':
          await announce(this.options, effect.about, effect.notice, clock.now());
          break;
        case 'changeMetadata':
        case 'setCondition':
          service &&= await this.change(service, effect);
      }
    }
  }

  /** Undefined if the Service is beyond reach. That must not hold up the clean-up; the resync tries again. */
  private async change(
    service: Service,
    effect: Extract<Effect, { type: 'changeMetadata' | 'setCondition' }>,
  ): Promise<Service | undefined> {
    const { api, clock } = this.options;
    try {
      const changed = this.options.interpret(
        await (effect.type === 'changeMetadata'
          ? changeMetadata(api, service, effect.change)
          : changeCondition(api, service, effect.condition)),
      );
      this.services.put(changed);
      return changed;
    } catch (error) {
      if (!isGone(error, `/namespaces/${service.namespace}`)) {
        const isRefusal = error instanceof KubeError && error.code !== 404 && !isConflict(error);
        const isRelease =
          effect.type === 'changeMetadata' &&
          isHeld(service) &&
          !effect.change.finalizers.includes(FINALIZER);
        throw isRefusal && isRelease
          ? new ReleaseRefused(oneLine(error.message, 300), { cause: error })
          : error;
      }
      if (!this.stranded.has(service)) {
        this.stranded.add(service);
        const message =
          'Its namespace was forced away, so the Service cannot be changed or let go. ' +
          `Mooring still cleans up. To free it: kubectl create namespace ${service.namespace}`;
        await announce(
          this.options,
          service,
          { type: 'Warning', reason: 'NamespaceGone', message },
          clock.now(),
        );
      }
      return undefined;
    }
  }

  async save(record: LoadBalancerRecord): Promise<LoadBalancerRecord> {
    const saved = await this.store.save(this.options.api, record);
    this.records.put(saved);
    return saved;
  }
}
