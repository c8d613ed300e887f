import type { CloudReader, CloudSession, Resource } from '../clouds/cloud.js';
import type { CloudAccess, ServiceConvention } from '../conventions/convention.js';
import { PROMPT_READ } from '../clouds/follow.js';
import { DONE, waiting, type Outcome } from '../kube/queue.js';
import { fullName, type Service } from '../kube/service.js';
import { newServiceTag } from '../record/service-tag.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { oneLine } from '../support/text.js';
import { sameJson } from '../support/values.js';
import type { Audit } from '../record/audit.js';
import type { Logger } from '../telemetry/log.js';
import { ReleaseRefused, type Cluster } from './cluster.js';
import { conclude, planSteps } from './conclusion.js';
import { departures, leftInPlace } from './departures.js';
import { gather, unreadable, type CloudRead, type Target } from './gather.js';
import { glance, knowing, type Absence } from './glance.js';
import { whileCloudWorks, whileControllerBegins, whileJustCleared } from './pace.js';
import { firstDelete, progressOf, RELEASE_REFUSED, type Attempt } from './progress.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { planRegistration, UNCHECKED, type RegistrationPlan } from './registration.js';
import type { Settings } from './settings.js';
import { callsForDelete, graceEndsAt, nextSteps, owned, type Step } from './steps.js';
import { observe, type Observation } from './observation.js';

/** How long to wait for a watch to bring what is known to be on its way. */
const CATCH_UP = 400;

/** A hurried watch is current within this time. If it is not, the looks go on, since not all of them end in a delete. */
const WATCH_PATIENCE = 2000;

/** A delete that takes longer than this gets a whole look, which reports what the cloud is doing. */
const QUICK_DELETE = 5000;

interface TimedRead {
  /** Absent if there was no login. */
  session?: CloudSession;
  startedAt: number;
  result: CloudRead;
}

export interface Dependencies extends CloudAccess {
  conventions: readonly ServiceConvention[];
  settings: Settings;
  clock: Clock;
  log: Logger;
  audit: Audit;
}

interface ReconcilerOptions extends Dependencies {
  cluster: Cluster;
  /** A record's spec has changed, or another record has handed it something. */
  onRecordChanged(uid: string): void;
  /** The term has ended. What fails from then on says nothing about the cloud. */
  isOver(): boolean;
}

/** The guard's two passes over a Service UID. Both gather, let a pure function decide, and act. */
export class Reconciler {
  private readonly refused = new WeakSet<Service>();
  /** For each record as it was last written, the resource that the cloud was then deleting. */
  private readonly awaited = new WeakMap<LoadBalancerRecord, Resource & { askedAt?: number }>();
  /** Since when the record's next delete has waited for the watch of Services. */
  private readonly unconfirmedSince = new WeakMap<LoadBalancerRecord, number>();

  constructor(private readonly options: ReconcilerOptions) {}

  /** Brings the record's spec and the Service's stamps up to date. */
  async register(uid: string): Promise<Outcome> {
    const { cluster, clock } = this.options;
    const record = cluster.record(uid);
    const seemsVanished = record && !record.spec.teardown && !cluster.service(uid) && !cluster.final(uid);
    if (seemsVanished && !(await cluster.agreesAbout(uid, record.spec.service))) return waiting(CATCH_UP);

    const final = cluster.final(uid);
    const { effects, wakeAt } = this.registration(uid);
    try {
      await cluster.apply(effects, cluster.service(uid));
    } catch (error) {
      if (error instanceof ReleaseRefused) await this.announceRefusal(uid, error.message);
      throw error;
    } finally {
      if (effects.length > 0) this.options.onRecordChanged(uid);
    }
    if (final) cluster.forgetFinal(final);
    return wakeAt === undefined ? DONE : waiting(wakeAt - clock.now());
  }

  /** Once for each state of the Service, so that the retries make no stream of Events. */
  private async announceRefusal(uid: string, why: string): Promise<void> {
    const about = this.options.cluster.service(uid);
    if (!about || this.refused.has(about)) return;
    this.refused.add(about);
    const message = `The API server refuses to take Mooring's finalizer off: ${why}.`;
    await this.options.cluster.apply([
      { type: 'announce', about, notice: { type: 'Warning', reason: RELEASE_REFUSED, message } },
    ]);
  }

  /** Reads the Service's cloud resources, takes the next step, and reports. */
  async reconcile(uid: string): Promise<Outcome> {
    const { cluster, clock, settings } = this.options;
    const record = cluster.record(uid);
    if (!record) return DONE;
    if (!this.isUpToDate(record) || this.awaitsWatch(record)) return waiting(CATCH_UP);
    const service = cluster.service(uid);
    const tooEarly = service
      ? whileControllerBegins(record, service, clock.now())
      : whileJustCleared(record, settings.settle, clock.now());
    if (tooEarly) return tooEarly;
    const { pause, absent } = await this.glanceAtAwaited(record);
    if (pause) return pause;
    let read = await this.readCloud(record, { absent });
    let judged = this.judge(record, read);

    if (judged && callsForDelete(judged)) {
      const { maxReadAge } = settings;
      const confirm = (): Promise<boolean> => cluster.confirm(uid, record.spec.service, maxReadAge / 2);
      let isConfirmed = await confirm();
      if (isConfirmed && this.ageOf(read) > Math.min(PROMPT_READ, maxReadAge)) {
        [read, isConfirmed] = await Promise.all([this.readCloud(record, { earlier: read }), confirm()]);
      }
      if (!isConfirmed) {
        this.unconfirmedSince.set(record, clock.monotonic());
        return waiting(CATCH_UP);
      }
      judged = this.judge(record, read);
      if (judged && judged.unreadable === undefined && !callsForDelete(judged)) return waiting(0);
    }
    if (!judged) return waiting(CATCH_UP);

    const isTooSlow = callsForDelete(judged) && !this.isRecent(read);
    const { attempt, saved } = await this.take(isTooSlow ? [] : planSteps(judged), read, record);
    if (this.options.isOver()) return DONE;
    this.noteInHistory(judged, attempt);
    const outcome = await this.report(
      { ...judged, record: { ...record, resourceVersion: saved.resourceVersion } },
      { ...attempt, isTooSlow },
    );
    this.noteAwaited(judged, attempt);
    return outcome;
  }

  /** A look that calls for a delete is thrown away unless the watch is current, so the watch is hurried first. */
  private awaitsWatch(record: LoadBalancerRecord): boolean {
    const { cluster, clock } = this.options;
    if (!this.unconfirmedSince.has(record) && this.beginsWithDelete(record))
      this.unconfirmedSince.set(record, clock.monotonic());
    const waited = clock.monotonic() - (this.unconfirmedSince.get(record) ?? -Infinity);
    return waited < WATCH_PATIENCE && !cluster.services.demandCurrent();
  }

  /** Going by the record alone: its teardown has just begun, and no controller will clean up. */
  private beginsWithDelete(record: LoadBalancerRecord): boolean {
    const { cluster, settings, clock } = this.options;
    const { spec, status } = record;
    if (!spec.teardown || spec.withdrawn || status.reason !== UNCHECKED || settings.mode !== 'enforce')
      return false;
    // A wish to keep is stored first, and at once.
    if (spec.wishes.keepAddress || !status.resources.some(({ verdict }) => verdict === 'owned')) return false;
    const service = cluster.service(record.uid);
    return graceEndsAt({ ...this.targetOf(record), service, settings, now: clock.now() }) === undefined;
  }

  private noteAwaited(judged: Observation, attempt: Attempt): void {
    const { cluster, clock } = this.options;
    const latest = cluster.record(judged.record.uid);
    if (latest?.status.reason !== 'Deleting' || !sameJson(latest.spec, judged.record.spec)) return;
    const busy = owned(judged).find(({ resource }) => resource.busy);
    const begun = attempt.setback ? undefined : firstDelete(judged, attempt);
    if (begun) this.awaited.set(latest, { ...begun.resource, askedAt: clock.monotonic() });
    else if (busy && attempt.steps.length === 0) this.awaited.set(latest, busy.resource);
  }

  /** One read in place of a dozen, while the cloud works on a delete. A whole look still confirms the rest. */
  private async glanceAtAwaited(record: LoadBalancerRecord): Promise<{ pause?: Outcome; absent?: Absence }> {
    const { cloud, clock, settings } = this.options;
    const awaited = this.awaited.get(record);
    const outcome = whileCloudWorks(record.status, clock.now(), settings.resync);
    const isUnderWay = awaited && outcome.kind === 'waiting' && outcome.isAdvancing;
    const { busy, absent } = isUnderWay ? await glance(cloud, awaited) : {};
    const isJustAsked = clock.monotonic() - (awaited?.askedAt ?? -Infinity) < QUICK_DELETE;
    if (busy !== undefined && (busy === awaited?.busy || isJustAsked)) return { pause: outcome };
    this.awaited.delete(record);
    return { absent };
  }

  private noteInHistory(judged: Observation, attempt: Attempt): void {
    const { audit } = this.options;
    for (const entry of departures(judged, (resource) => audit.hasDeleted(resource))) {
      if (!audit.confirmGone(entry)) audit.note(entry);
    }
    for (const entry of leftInPlace(judged, progressOf(judged, attempt))) audit.note(entry);
  }

  private async report(judged: Observation, attempt: Attempt): Promise<Outcome> {
    const { cluster } = this.options;
    const { effects, outcome } = conclude(judged, attempt);
    try {
      await cluster.apply(effects, judged.service);
      return outcome;
    } catch (error) {
      const { uid } = judged.record;
      const [record, service] = [cluster.record(uid), cluster.service(uid)];
      if (!(error instanceof ReleaseRefused) || !record || !sameJson(record.spec, judged.record.spec))
        throw error;
      return this.report({ ...judged, record, service }, { steps: [], refusal: error.message });
    }
  }

  /** Whether a pass would do anything, if the cloud were as this listing shows it. */
  async isOutOfDate(record: LoadBalancerRecord, listing: CloudReader): Promise<boolean> {
    const judged = this.judge(record, { result: await gather(listing, this.targetOf(record)) });
    if (!judged) return true;
    const steps = nextSteps(judged);
    return steps.length > 0 || conclude(judged, { steps }).effects.length > 0;
  }

  private registration(uid: string): RegistrationPlan {
    const { cluster, conventions, settings, clock } = this.options;
    return planRegistration({
      uid,
      service: cluster.service(uid),
      final: cluster.final(uid),
      stored: cluster.records.get(uid),
      conventions,
      settings,
      now: clock.now(),
      isTagTaken: (tag) => cluster.find(tag).length > 0,
      newServiceTag,
    });
  }

  private async readCloud(
    record: LoadBalancerRecord,
    { earlier, absent }: { earlier?: TimedRead; absent?: Absence },
  ): Promise<TimedRead> {
    try {
      const session = await this.options.cloud.connect();
      const startedAt = this.options.clock.monotonic();
      return {
        session,
        startedAt,
        result: await gather(knowing(absent, session), this.targetOf(record), earlier?.result),
      };
    } catch (error) {
      return { startedAt: this.options.clock.monotonic(), result: unreadable(error) };
    }
  }

  private ageOf({ startedAt }: TimedRead): number {
    return this.options.clock.monotonic() - startedAt;
  }

  private isRecent(read: TimedRead): boolean {
    return this.ageOf(read) <= this.options.settings.maxReadAge;
  }

  private targetOf(record: LoadBalancerRecord): Target {
    const { cluster, conventions } = this.options;
    const convention = conventions.find(({ name }) => name === record.spec.convention);
    if (!convention) throw new Error(`convention ${record.spec.convention} is not enabled`);
    return { record, cluster, convention, clusterNames: this.options.clusterNames() };
  }

  /** It is the latest record, and it does not lag behind its Service. */
  private isUpToDate({ uid, resourceVersion }: LoadBalancerRecord): boolean {
    const isLagging = this.registration(uid).effects.some(({ type }) => type === 'saveRecord');
    return !isLagging && this.options.cluster.record(uid)?.resourceVersion === resourceVersion;
  }

  /** Refuses a read made for an older record. So a read that counts began after the teardown did, and knew every wish. */
  private judge(record: LoadBalancerRecord, { result }: Pick<TimedRead, 'result'>): Observation | undefined {
    const { settings, clock } = this.options;
    return this.isUpToDate(record)
      ? observe({ ...this.targetOf(record), settings, now: clock.now() }, result)
      : undefined;
  }

  /** Takes the steps in order until the cloud balks. A failed write to Kubernetes ends the pass. */
  private async take(
    steps: readonly Step[],
    read: TimedRead,
    record: LoadBalancerRecord,
  ): Promise<{ attempt: Attempt; saved: LoadBalancerRecord }> {
    const { cluster } = this.options;
    let saved = record;
    for (const step of steps) {
      if (step.type === 'remember') {
        saved = await cluster.save(step.record);
      } else if (step.type === 'handOver') {
        await cluster.save(step.heir);
        this.options.onRecordChanged(step.heir.uid);
      } else if (read.session) {
        const isStillJustified = (): boolean => this.isRecent(read) && this.isUpToDate(record);
        const setback = await this.writeToCloud(step, read.session, record, isStillJustified);
        if (setback) return { attempt: { steps, setback }, saved };
      }
    }
    return { attempt: { steps }, saved };
  }

  private async writeToCloud(
    step: Exclude<Step, { type: 'remember' | 'handOver' }>,
    session: CloudSession,
    { uid, spec }: LoadBalancerRecord,
    isStillJustified: () => boolean,
  ): Promise<Attempt['setback']> {
    try {
      if (step.type !== 'delete') {
        await session[step.type](step.resource, step.tag);
        return undefined;
      }
      const doomed = { ...step.finding, owner: fullName(spec.service), serviceUID: uid };
      const deletion = await this.options.audit.delete(session, doomed, isStillJustified);
      return deletion.outcome === 'later' ? { why: oneLine(deletion.why, 300), isFailure: false } : undefined;
    } catch (error) {
      return { why: oneLine(messageOf(error), 300), isFailure: true };
    }
  }
}
