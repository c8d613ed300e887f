import { advancing, DONE, failed, waiting, type Outcome } from '../kube/queue.js';
import { isHeld, otherFinalizers, type Service } from '../kube/service.js';
import { sameJson, timestamp } from '../support/values.js';
import { conditionEffects } from './condition.js';
import { aboutRecord, letGo, type Effect } from './effects.js';
import { planKeepAnnotation } from './keep-annotation.js';
import { isNews, notices, withAdvice } from './notices.js';
import {
  awaitingTags,
  firstDelete,
  isSettled,
  progressOf,
  RELEASE_REFUSED,
  stillClaimed,
  type Attempt,
  type Progress,
} from './progress.js';
import type { LoadBalancerRecord, Status } from '../record/record.js';
import { graceEndsAt, owned } from './steps.js';
import type { Observation } from './observation.js';
import { tagWrites, unkeptAddresses } from './tagging.js';

export interface Conclusion {
  effects: Effect[];
  outcome: Outcome;
}

/** The one place where a pass's result becomes record, Events, condition, release and next visit. */
export function conclude(observation: Observation, attempt: Attempt): Conclusion {
  const { record: before, service, now } = observation;
  const { setback, refusal } = attempt;
  const failure = observation.unreadable ?? refusal ?? (setback?.isFailure ? setback.why : undefined);
  if (before.spec.withdrawn) return concludeWithdrawn(observation, attempt, failure);

  // Once clear, a record goes back to holding only for a discovery. An outage must not restart its settle time.
  const wasClear = before.status.phase === 'Settling' || before.status.phase === 'Unverified';
  const isHolding = service !== undefined && isHeld(service);
  if (observation.unreadable !== undefined && wasClear && !isHolding) {
    return { effects: [], outcome: failed(observation.unreadable) };
  }

  const progress = progressOf(observation, attempt);
  const { phase, reason, message, waitingFor } = progress;
  const since = phase === before.status.phase ? before.status.since : timestamp(now);
  const begun = firstDelete(observation, attempt)?.resource;
  const resources = observation.learned.resources.map((entry) =>
    entry.id === begun?.id ? { ...entry, deletingSince: timestamp(now) } : entry,
  );
  const lastAnnounced = isNews(observation, progress) ? timestamp(now) : before.status.announcedAt;
  const announcedAt = phase === 'Deleting' ? lastAnnounced : undefined;
  const keeping = planKeepAnnotation(observation);
  const record = {
    ...before,
    status: {
      ...observation.learned,
      resources,
      phase,
      since,
      reason,
      message,
      waitingFor,
      announcedAt,
      keepAnnotatedAt: keeping.tries,
    },
  };
  const isOver = failure === undefined && attempt.steps.length === 0 && mayEnd(record, observation);

  const reports: Effect[] = [
    ...(sameJson(record.status, before.status) ? [] : [{ type: 'saveRecord' as const, record }]),
    ...notices(observation, attempt, progress).map((notice) => aboutRecord(record, notice)),
  ];
  const changes = service ? serviceEffects(service, progress, observation) : [];
  // After a refusal the release is tried first, or each try would report a success and then take it back.
  const isRetry = before.status.reason === RELEASE_REFUSED && changes.some(isRelease);
  const effects = isRetry
    ? [...changes.filter(isRelease), ...reports]
    : [...reports, ...keeping.effects, ...changes];
  if (isOver) return { effects: [{ type: 'endRecord', record: before }], outcome: DONE };
  return {
    effects,
    outcome: failure === undefined ? nextVisit(record, observation, attempt) : failed(failure),
  };
}

const isRelease = ({ type }: Effect): boolean => type === 'changeMetadata';

/** A Service that has left Mooring's scope keeps its record until its tags are off, or a sweep would trust them. */
function concludeWithdrawn(
  observation: Observation,
  attempt: Attempt,
  failure: string | undefined,
): Conclusion {
  const { record } = observation;
  const outcome = failure === undefined ? DONE : failed(failure);
  const awaiting = awaitingTags(observation, attempt);
  if (!awaiting) return { effects: failure === undefined ? [{ type: 'endRecord', record }] : [], outcome };
  const { reason, message, waitingFor } = awaiting;
  const status = { ...record.status, reason, message, waitingFor };
  return {
    effects: sameJson(status, record.status) ? [] : [{ type: 'saveRecord', record: { ...record, status } }],
    outcome,
  };
}

/** The settle time is over, a look after it found nothing to do, and the Service needs its record no longer. */
function mayEnd({ status }: LoadBalancerRecord, observation: Observation): boolean {
  const { service } = observation;
  const isNeeded = service !== undefined && (service.terminating || isHeld(service));
  const isAllDone = stillClaimed(observation).length === 0 && tagWrites(observation).length === 0;
  return isSettled(observation) && status.phase === 'Settling' && isAllDone && !isNeeded;
}

function serviceEffects(service: Service, progress: Progress, observation: Observation): Effect[] {
  const { settings, convention, now } = observation;
  if (settings.mode === 'audit') return [];
  const isDone = progress.phase === 'Settling' || progress.phase === 'Unverified';
  const isRecorded =
    progress.phase === 'Deleting' &&
    observation.unreadable === undefined &&
    unkeptAddresses(observation).length === 0;
  const mayGo = isDone || (convention.cleansUpLate === true && isRecorded);
  const parting = mayGo && isHeld(service) ? letGo(service) : [];
  // A Service that is about to go, or that lives on without Mooring, needs no last word.
  const showsCondition = service.terminating
    ? !mayGo || otherFinalizers(service).length > 0
    : isHeld(service) && !mayGo;
  if (!showsCondition) return parting;
  const message = withAdvice(progress, service);
  return [...conditionEffects(service, { isDone, reason: progress.reason, message }, now), ...parting];
}

const POLL = { afterProgress: 50, shortest: 250, longest: 30_000 };

/** A wait is polled less often the longer it has lasted. All else is woken by a change or by the resync. */
function nextVisit(
  { spec, status }: LoadBalancerRecord,
  observation: Observation,
  attempt: Attempt,
): Outcome {
  const { settings, now } = observation;
  if (!spec.teardown) return DONE;
  // Each resource has one first delete, so no Service can keep its turn for ever.
  if (firstDelete(observation, attempt)) return advancing(POLL.afterProgress);
  const [step] = attempt.steps;
  if (step && step.type !== 'delete') return waiting(POLL.afterProgress);

  const since = Date.parse(status.since);
  if (status.phase !== 'Deleting') {
    const isFirstVisit = observation.record.status.phase !== status.phase;
    const left = since + settings.settle - now;
    return status.phase === 'Settling' && (left > 0 || isFirstVisit) ? waiting(left) : DONE;
  }
  const longest = Math.min(POLL.longest, settings.resync);
  const graceEnd = graceEndsAt(observation);
  if (graceEnd !== undefined) return waiting(Math.min(graceEnd - now, longest));
  if (settings.mode === 'audit') return DONE;
  const isUnderWay = owned(observation).some(({ resource }) => resource.busy);
  return isUnderWay ? whileCloudWorks(status, now, longest) : waiting(pauseFor(status, now, longest));
}

/** A record's times are in whole seconds. */
const JUST_NOW = 2000;

/**
 * Letting a Service go changes its record, but not the cloud. If a look has only just found everything gone,
 * the next is the one that ends the settle time.
 */
export function whileJustCleared(
  { status }: LoadBalancerRecord,
  settle: number,
  now: number,
): Outcome | undefined {
  const age = now - Date.parse(status.since);
  const isClear = status.reason === 'ResourcesGone' && status.resources.every(({ gone }) => gone);
  return isClear && age < Math.min(JUST_NOW, settle) ? waiting(settle - age) : undefined;
}

/** How long a delete that the cloud has accepted counts as under way, and not as stuck. */
const PATIENCE = 120_000;

const lastDeleteIn = ({ resources }: Status): number =>
  Math.max(...resources.flatMap(({ deletingSince }) => (deletingSince ? Date.parse(deletingSince) : [])));

function pauseFor(status: Status, now: number, longest: number): number {
  const waited = now - Math.max(Date.parse(status.since), lastDeleteIn(status));
  return Math.min(Math.max(waited / 5, POLL.shortest), longest);
}

/** A teardown keeps its turn while its delete is under way, so that of many the first finishes as soon as a single one. */
export function whileCloudWorks(status: Status, now: number, longest: number): Outcome {
  const pause = pauseFor(status, now, longest);
  return now - lastDeleteIn(status) < PATIENCE ? advancing(pause) : waiting(pause);
}
