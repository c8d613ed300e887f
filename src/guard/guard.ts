import { setImmediate as yieldToRequests } from 'node:timers/promises';
import type { KubeApi } from '../kube/api.js';
import type { Change } from '../kube/cache.js';
import { Queue, waiting, type Outcome } from '../kube/queue.js';
import { fullName, isHeld, wantsLoadBalancer, type Service } from '../kube/service.js';
import { untilNextBeat } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { sameJson, unique } from '../support/values.js';
import { Cluster, type ClusterOptions } from './cluster.js';
import { serviceKeys } from '../record/references.js';
import {
  interpreterOf,
  kindsReadBy,
  type ServiceConvention,
  type Source,
} from '../conventions/convention.js';
import { Reconciler, type Dependencies } from './reconciler.js';
import { isInert, unmatchedAddresses, type InertRecord, type LoadBalancerRecord } from '../record/record.js';
import { isUrgentWish } from './pace.js';
import { UNCHECKED } from './registration.js';
import { takeSnapshot } from './snapshot.js';

export interface GuardOptions extends Dependencies, Pick<ClusterOptions, 'store' | 'writesOnlyRecords'> {
  api: KubeApi;
  /** Other kinds of object whose mention of a resource spares it. */
  sources?: readonly Source[];
}

const STALE_RETRY = 1000;
const FIRST_RESYNC_RETRY = 2000;
const LONG_BACKLOG = 100;

/** A new address is looked for at once: no history or record can name one that went before any look found it. */
function isRoutine(record: LoadBalancerRecord): boolean {
  const { teardown, wishes } = record.spec;
  return (
    !teardown &&
    !isUrgentWish(wishes) &&
    record.status.reason !== UNCHECKED &&
    unmatchedAddresses(record).length === 0
  );
}

/** A controller writes its load balancer's ID just before the address, and one write of the record can hold both. */
function precedesAddress({ before, after }: Change<Service>, convention: ServiceConvention): boolean {
  const { idAnnotation } = convention;
  if (!idAnnotation || !before || !after || !wantsLoadBalancer(after) || after.addresses.length > 0)
    return false;
  const isGained = idAnnotation in after.annotations && !(idAnnotation in before.annotations);
  return isGained && !isUrgentWish(convention.wishes(after));
}

/** One leader's term: watches the cluster, and turns changes and the resync into passes. */
export class Guard {
  readonly cluster: Cluster;
  private readonly reconciler: Reconciler;
  private readonly registering: Queue;
  private readonly reconciling: Queue;
  private readonly listedAt: Map<ServiceConvention, number>;
  /** The periodic sweep counts from the same moment, so that one listing of the cloud can serve both. */
  readonly startedAt: number;
  private isSynced = false;

  constructor(private readonly options: GuardOptions) {
    const { api, conventions, settings, clock, log } = options;
    this.startedAt = clock.monotonic();
    this.listedAt = new Map(conventions.map((convention) => [convention, this.startedAt]));
    this.cluster = new Cluster({
      ...{ api, clock, log },
      clusterId: settings.clusterId,
      conventions: conventions.map(({ name }) => name),
      interpret: interpreterOf(conventions),
      sources: options.sources ?? [],
      store: options.store,
      writesOnlyRecords: options.writesOnlyRecords,
      onServiceChange: (change) => this.onServiceChange(change),
      onRecordChange: (change) => this.onRecordChange(change),
    });
    this.reconciler = new Reconciler({
      ...options,
      cluster: this.cluster,
      onRecordChanged: (uid) => this.lookAgain(uid),
      isOver: () => this.reconciling.isStopped(),
    });
    this.registering = this.queue((uid) => this.reconciler.register(uid));
    this.reconciling = this.queue((uid) => this.reconciler.reconcile(uid));
  }

  /** Resolves when the signal has aborted and every pass has ended. */
  async run(signal: AbortSignal): Promise<void> {
    const { cluster } = this;
    const watching = [
      cluster.services.run(signal),
      cluster.records.run(signal),
      cluster.nodeCache.run(signal),
    ];
    // Without the right to list Nodes the guard still works, and says what it cannot check.
    const isReady = (): boolean =>
      cluster.isFresh() && (cluster.nodeCache.isFresh() || cluster.nodeCache.failure !== undefined);
    while (!signal.aborted && !isReady()) await this.options.clock.sleep(20, signal);
    this.isSynced = true;
    this.registering.start();
    this.reconciling.start();

    const stopped = new Promise((resolve) => {
      signal.addEventListener('abort', resolve);
      if (signal.aborted) resolve(undefined);
    }).then(() => Promise.all([this.registering.stop(), this.reconciling.stop()]));
    const resyncing = this.options.conventions.map((convention) =>
      this.resyncPeriodically(convention, signal),
    );
    await Promise.all([stopped, ...watching, ...resyncing]);
  }

  /** As in a mass deletion, or in the first minutes on a large cluster. */
  isBehind(): boolean {
    return Math.max(this.registering.backlog(), this.reconciling.backlog()) > LONG_BACKLOG;
  }

  ageOfLastListing(): number {
    const now = this.options.clock.monotonic();
    return now - Math.min(now, ...this.listedAt.values());
  }

  private queue(pass: (uid: string) => Promise<Outcome>): Queue {
    const { clock, log, settings } = this.options;
    return new Queue({
      clock,
      concurrency: settings.concurrency,
      handle: (uid) => (this.cluster.isFresh() ? pass(uid) : Promise.resolve(waiting(STALE_RETRY))),
      isUrgent: (uid) => this.cluster.record(uid)?.status.phase === 'Deleting',
      onFailure: (uid, error) => {
        const named = this.cluster.service(uid) ?? this.cluster.record(uid)?.spec.service;
        log.warn({ service: named && fullName(named), uid, error }, 'pass failed; backing off');
      },
    });
  }

  private onServiceChange(change: Change<Service>): void {
    const { uid, before, after, final } = change;
    const substance = (service: Service | undefined, ignoresFinalizers = false): unknown => ({
      ...service,
      resourceVersion: '',
      condition: '',
      // A controller puts its finalizer on before it makes anything.
      ...(service && wantsLoadBalancer(service) && ignoresFinalizers && { finalizers: isHeld(service) }),
    });
    if (sameJson(substance(before), substance(after))) return;
    if (this.options.conventions.some((each) => precedesAddress(change, each))) this.registering.addSoon(uid);
    else this.registering.add(uid);
    // The first listing is no change: the resync covers it with one listing of the cloud.
    if (!this.isSynced || sameJson(substance(before, true), substance(after, true))) return;

    // Those who share anything with this Service may now have another verdict.
    const keys = [before, after, final].flatMap((service) => (service ? serviceKeys(service) : []));
    const neighbours = keys.flatMap((key) => this.cluster.records.find(key)).map((record) => record.uid);
    for (const each of unique([uid, ...neighbours])) if (this.cluster.record(each)) this.lookAgain(each);
  }

  /** A controller reports a load balancer in several writes. A teardown, and a wish to be stored, wait for none. */
  private lookAgain(uid: string): void {
    const record = this.cluster.record(uid);
    if (record && isRoutine(record)) this.reconciling.addSoon(uid);
    else this.reconciling.add(uid);
  }

  /** Only comings and goings matter: any other change is the guard's own. */
  private onRecordChange({ uid, before, after }: Change<LoadBalancerRecord | InertRecord>): void {
    if (before && after && isInert(before) === isInert(after)) return;
    this.registering.add(uid);
    if (!after) return;
    if (isInert(after)) this.options.log.warn({ uid, why: after.inert }, 'ignoring an inert record');
    else if (after.spec.teardown || after.status.reason === UNCHECKED) this.reconciling.add(uid);
  }

  private async resyncPeriodically(convention: ServiceConvention, signal: AbortSignal): Promise<void> {
    const { settings, clock, log } = this.options;
    let retry = FIRST_RESYNC_RETRY;
    while (!signal.aborted) {
      let longest = Infinity;
      try {
        await this.resync(convention, signal);
        retry = FIRST_RESYNC_RETRY;
      } catch (error) {
        log.warn({ error: messageOf(error) }, 'cannot list the cloud');
        longest = retry;
        retry *= 2;
      }
      await clock.sleep(Math.min(untilNextBeat(clock, this.startedAt, settings.resync), longest), signal);
    }
  }

  /** One listing of the cloud shows which records need a pass of their own. */
  private async resync(convention: ServiceConvention, signal: AbortSignal): Promise<void> {
    const { cloud } = this.options;
    const listing = await takeSnapshot(await cloud.connect(), kindsReadBy(convention));
    await this.cluster.readSources();
    this.listedAt.set(convention, this.options.clock.monotonic());
    for (const { uid } of this.cluster.records.all()) {
      if (signal.aborted) return;
      const record = this.cluster.record(uid);
      if (record?.spec.convention !== convention.name || this.reconciling.isBusyWith(uid)) continue;
      if (await this.reconciler.isOutOfDate(record, listing)) this.reconciling.add(uid);
      await yieldToRequests();
    }
  }
}
