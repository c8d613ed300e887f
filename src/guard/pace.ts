/** When to look at a Service's cloud resources next. Nothing here can call for a delete; it only puts looks off. */
import { advancing, DONE, waiting, type Outcome } from '../kube/queue.js';
import type { Service } from '../kube/service.js';
import type { Wishes } from '../ownership/references.js';
import type { LoadBalancerRecord, Status } from '../record/record.js';
import type { Observation } from './observation.js';
import { firstDelete, type Attempt } from './progress.js';
import { UNCHECKED } from './registration.js';
import { graceEndsAt, owned } from './steps.js';

const POLL = { afterProgress: 50, shortest: 250, longest: 30_000 };

/** A wait is polled less often the longer it has lasted. All else is woken by a change or by the resync. */
export function nextVisit(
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

/** A wish to keep or to pin an address is stored in the cloud at once. */
export const isUrgentWish = ({ keepAddress, pinnedAddresses }: Wishes): boolean =>
  keepAddress || pinnedAddresses.length > 0;

const HEAD_START = 3000;

/** A look at the very moment of a Service's creation finds nothing, so the controller gets a head start. */
export function whileControllerBegins(
  { spec, status }: LoadBalancerRecord,
  service: Service,
  now: number,
): Outcome | undefined {
  const isReported = spec.addresses.length > 0 || Boolean(service.hostnames?.length);
  const isNew = status.reason === UNCHECKED && !spec.teardown && !spec.withdrawn && !isReported;
  const age = now - Date.parse(status.since);
  return isNew && !isUrgentWish(spec.wishes) && age >= 0 && age < HEAD_START
    ? waiting(HEAD_START - age)
    : undefined;
}
