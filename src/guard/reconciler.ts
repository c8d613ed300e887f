import type { CloudReader, CloudSession } from '../clouds/cloud.js';
import { DONE, waiting, type Outcome } from '../kube/queue.js';
import { fullName } from '../kube/service.js';
import { newServiceTag } from '../ownership/tags.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { oneLine } from '../support/text.js';
import { auditDeletion } from '../telemetry/audit.js';
import type { Logger } from '../telemetry/log.js';
import type { Cluster } from './cluster.js';
import { conclude } from './conclusion.js';
import { gather, unreadable, type Look } from './gather.js';
import { subjectOf } from './parties.js';
import type { Attempt } from './progress.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { planRegistration, type RegistrationPlan } from './registration.js';
import type { Provider, Settings } from './settings.js';
import { nextSteps, type Step } from './steps.js';
import { survey, type Survey } from './survey.js';

/** How long to wait for a watch to bring what is known to be on its way. */
const CATCH_UP = 400;

export interface ReconcilerOptions {
  cluster: Cluster;
  providers: readonly Provider[];
  settings: Settings;
  clock: Clock;
  log: Logger;
  /** A record's spec has changed, or another record has handed it something. */
  onRecordChanged(uid: string): void;
  /** The term has ended. What fails from then on says nothing about the cloud. */
  isOver(): boolean;
}

/** The guard's two passes over a Service UID. Both gather, let a pure function decide, and act. */
export class Reconciler {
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
    } finally {
      if (effects.length > 0) this.options.onRecordChanged(uid);
    }
    if (final) cluster.forgetFinal(final);
    return wakeAt === undefined ? DONE : waiting(wakeAt - clock.now());
  }

  /** Reads the Service's cloud resources, takes the next step, and reports. */
  async reconcile(uid: string): Promise<Outcome> {
    const { cluster } = this.options;
    const record = cluster.record(uid);
    if (!record) return DONE;
    if (!this.isUpToDate(record)) return waiting(CATCH_UP);
    const { session, look } = await this.lookAtCloud(record);

    let judged = this.judge(record, look);
    if (judged && nextSteps(judged).some(({ type }) => type === 'delete')) {
      if (!cluster.services.demandCurrent() || !(await cluster.agreesAbout(uid, record.spec.service))) {
        return waiting(CATCH_UP);
      }
      judged = this.judge(record, look);
      if (judged && !nextSteps(judged).some(({ type }) => type === 'delete')) return waiting(0);
    }
    if (!judged) return waiting(CATCH_UP);

    const { attempt, saved } = await this.take(nextSteps(judged), session, record);
    if (this.options.isOver()) return DONE;
    const resourceVersion = saved.resourceVersion;
    const { effects, outcome } = conclude({ ...judged, record: { ...record, resourceVersion } }, attempt);
    await cluster.apply(effects, judged.service);
    return outcome;
  }

  /** Whether a pass would do anything, if the cloud were as this listing shows it. */
  async isOutOfDate(record: LoadBalancerRecord, listing: CloudReader): Promise<boolean> {
    const judged = this.judge(record, await this.gather(record, listing));
    if (!judged) return true;
    const steps = nextSteps(judged);
    return steps.length > 0 || conclude(judged, { steps }).effects.length > 0;
  }

  private registration(uid: string): RegistrationPlan {
    const { cluster, providers, settings, clock } = this.options;
    return planRegistration({
      uid,
      service: cluster.service(uid),
      final: cluster.final(uid),
      stored: cluster.records.get(uid),
      conventions: providers.map(({ convention }) => convention),
      settings,
      now: clock.now(),
      isTagTaken: (tag) => cluster.find(tag).length > 0,
      newServiceTag,
    });
  }

  private async lookAtCloud(record: LoadBalancerRecord): Promise<{ session?: CloudSession; look: Look }> {
    try {
      const session = await this.providerOf(record).cloud.connect();
      return { session, look: await this.gather(record, session) };
    } catch (error) {
      return { look: unreadable(error) };
    }
  }

  private gather(record: LoadBalancerRecord, reader: CloudReader): Promise<Look> {
    const provider = this.providerOf(record);
    const subject = subjectOf(record, this.options.cluster.service(record.uid), provider.clusterName());
    return gather(reader, provider.convention, subject, record.status.scope);
  }

  /** It is the latest record, and it does not lag behind its Service. */
  private isUpToDate({ uid, resourceVersion }: LoadBalancerRecord): boolean {
    const isLagging = this.registration(uid).effects.some(({ type }) => type === 'saveRecord');
    return !isLagging && this.options.cluster.record(uid)?.resourceVersion === resourceVersion;
  }

  /** Refuses a look made for an older record. So a look that counts began after the teardown did, and knew every wish. */
  private judge(record: LoadBalancerRecord, look: Look): Survey | undefined {
    const { cluster, settings, clock } = this.options;
    if (!this.isUpToDate(record)) return undefined;
    const provider = this.providerOf(record);
    const { convention } = provider;
    return survey(
      { record, cluster, convention, clusterName: provider.clusterName(), settings, now: clock.now() },
      look,
    );
  }

  /** Takes the steps in order until the cloud balks. A failed write to Kubernetes ends the pass. */
  private async take(
    steps: readonly Step[],
    session: CloudSession | undefined,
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
      } else if (session) {
        const setback = await this.writeToCloud(step, session, record);
        if (setback) return { attempt: { steps, setback }, saved };
      }
    }
    return { attempt: { steps }, saved };
  }

  private async writeToCloud(
    step: Exclude<Step, { type: 'remember' | 'handOver' }>,
    session: CloudSession,
    { uid, spec }: LoadBalancerRecord,
  ): Promise<Attempt['setback']> {
    try {
      if (step.type !== 'delete') {
        await session[step.type](step.resource, step.tag);
        return undefined;
      }
      const { resource, reason, evidence } = step.finding;
      const deletion = await session.delete(resource);
      auditDeletion(this.options.log, resource, deletion, {
        by: 'guard',
        service: fullName(spec.service),
        uid,
        reason,
        evidence,
      });
      return deletion.outcome === 'later' ? { why: oneLine(deletion.why, 300), isFailure: false } : undefined;
    } catch (error) {
      return { why: oneLine(messageOf(error), 300), isFailure: true };
    }
  }

  private providerOf({ spec }: LoadBalancerRecord): Provider {
    const provider = this.options.providers.find(({ convention }) => convention.name === spec.convention);
    if (!provider) throw new Error(`convention ${spec.convention} is not enabled`);
    return provider;
  }
}
