import { DONE, failed, type Outcome } from '../kube/queue.js';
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
import { nextSteps, type Step } from './steps.js';
import type { Observation } from './observation.js';
import { nextVisit } from './pace.js';
import { tagWrites, unkeptAddresses } from './tagging.js';

export interface Conclusion {
  effects: Effect[];
  outcome: Outcome;
}

/** The one place where a pass's result becomes record, Events, condition, release and next visit. */
export function conclude(observation: Observation, attempt: Attempt): Conclusion {
  const { record: before, service } = observation;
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
  const keeping = planKeepAnnotation(observation);
  const status = { ...statusAfter(observation, attempt, progress), keepAnnotatedAt: keeping.tries };
  const record = { ...before, status };
  const isOver = failure === undefined && attempt.steps.length === 0 && mayEnd(record, observation);

  const reports: Effect[] = [
    ...(sameJson(status, storedStatus(before, attempt)) ? [] : [{ type: 'saveRecord' as const, record }]),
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

/** The steps to take. What a live Service's record says does not depend on them, so one write holds it and the new proof. */
export function planSteps(observation: Observation): Step[] {
  const steps = nextSteps(observation);
  const [first, ...rest] = steps;
  if (first?.type !== 'remember' || observation.record.spec.teardown || observation.record.spec.withdrawn)
    return steps;
  const progress = progressOf(observation, { steps });
  // What the record says counts as announced, and a crash among the steps must swallow nothing but the routine Event.
  if (notices(observation, { steps }, progress).some(({ reason }) => reason !== 'InUse')) return steps;
  return [
    { ...first, record: { ...first.record, status: statusAfter(observation, { steps }, progress) } },
    ...rest,
  ];
}

const storedStatus = (before: LoadBalancerRecord, { steps: [first] }: Attempt): Status =>
  (first?.type === 'remember' ? first.record : before).status;

function statusAfter(observation: Observation, attempt: Attempt, progress: Progress): Status {
  const { record, learned, now } = observation;
  const { phase, reason, message, waitingFor } = progress;
  const since = phase === record.status.phase ? record.status.since : timestamp(now);
  const begun = firstDelete(observation, attempt)?.resource;
  const resources = learned.resources.map((entry) =>
    entry.id === begun?.id ? { ...entry, deletingSince: timestamp(now) } : entry,
  );
  const lastAnnounced = isNews(observation, progress) ? timestamp(now) : record.status.announcedAt;
  const announcedAt = phase === 'Deleting' ? lastAnnounced : undefined;
  return { ...learned, resources, phase, since, reason, message, waitingFor, announcedAt };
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
