import type { Convention } from '../conventions/convention.js';
import { isGone, type KubeApi } from '../kube/api.js';
import { Cache, type Change } from '../kube/cache.js';
import { announce } from '../kube/events.js';
import { changeCondition, changeMetadata, readService, SERVICES } from '../kube/service-api.js';
import { ServiceSchema, type Named, type Service } from '../kube/service.js';
import type { Clock } from '../support/clock.js';
import { Multimap } from '../support/multimap.js';
import type { Logger } from '../telemetry/log.js';
import type { Effect } from './effects.js';
import { recordKeys, serviceKeys, type ClusterView } from './parties.js';
import { deleteRecord, RECORDS, recordSchema, saveRecord } from '../record/api.js';
import { isInert, type InertRecord, type LoadBalancerRecord } from '../record/record.js';

export interface ClusterOptions {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  clusterId: string;
  conventions: readonly Convention[];
  onServiceChange(change: Change<Service>): void;
  onRecordChange(change: Change<LoadBalancerRecord | InertRecord>): void;
}

/** The guard's view of Kubernetes, and its only way of writing to it. */
export class Cluster implements ClusterView {
  /** Unfiltered: under a field selector, a change of type would arrive as a deletion. */
  readonly services: Cache<Service>;
  readonly records: Cache<LoadBalancerRecord | InertRecord>;
  private readonly finals = new Map<string, Service>();
  private readonly stranded = new WeakSet<Service>();
  private readonly finalsIndex = new Multimap<string>();

  constructor(private readonly options: ClusterOptions) {
    const { api, clock, log, clusterId, conventions } = options;
    const names = conventions.map(({ name }) => name);
    this.services = new Cache({
      ...{ api, clock, log },
      path: SERVICES,
      schema: ServiceSchema,
      indexKeys: (service) => serviceKeys(service, conventions),
      onChange: (change) => {
        if (change.final) {
          this.finals.set(change.uid, change.final);
          this.finalsIndex.add(serviceKeys(change.final, conventions), change.uid);
        }
        options.onServiceChange(change);
      },
    });
    this.records = new Cache({
      ...{ api, clock, log },
      path: RECORDS,
      schema: recordSchema(clusterId, names),
      indexKeys: (record) => (isInert(record) ? [] : recordKeys(record)),
      onChange: (change) => options.onRecordChange(change),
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
    this.finalsIndex.remove(serviceKeys(final, this.options.conventions), final.uid);
  }

  record(uid: string): LoadBalancerRecord | undefined {
    const record = this.records.get(uid);
    return record && isInert(record) ? undefined : record;
  }

  find(key: string): string[] {
    const cached = [...this.services.find(key), ...this.records.find(key)];
    return [...cached.map(({ uid }) => uid), ...this.finalsIndex.get(key)];
  }

  watchingSince(): number {
    return this.services.listedAt;
  }

  isFresh(): boolean {
    return this.services.isFresh() && this.records.isFresh();
  }

  /** Asks the API server itself what bears this name now, whatever its UID, and whether the cache agrees. */
  async agreesAbout(uid: string, named: Named): Promise<boolean> {
    const actual = await readService(this.options.api, named);
    if (actual && this.service(actual.uid)?.resourceVersion !== actual.resourceVersion) return false;
    return actual?.uid === uid || this.service(uid) === undefined;
  }

  /** Stops at the first write that fails. Each one conflicts if what it was decided on has changed. */
  async apply(effects: readonly Effect[], decidedOn?: Service): Promise<void> {
    const { api, clock } = this.options;
    let service = decidedOn;
    for (const effect of effects) {
      switch (effect.type) {
        case 'saveRecord':
          await this.save(effect.record);
          break;
        case 'endRecord':
          await deleteRecord(api, effect.record);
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
      const changed = await (effect.type === 'changeMetadata'
        ? changeMetadata(api, service, effect.change)
        : changeCondition(api, service, effect.condition));
      this.services.put(changed);
      return changed;
    } catch (error) {
      if (!isGone(error, `/namespaces/${service.namespace}`)) throw error;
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
    const saved = await saveRecord(this.options.api, record);
    this.records.put(saved);
    return saved;
  }
}
