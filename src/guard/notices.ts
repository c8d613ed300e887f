import type { Notice } from '../kube/events.js';
import { isHeld, otherFinalizers, type Service } from '../kube/service.js';
import { skipWaitCommand } from '../kube/policy.js';
import { listed } from '../support/text.js';
import { firstDelete, type Attempt, type Progress } from './progress.js';
import { label, type Entry } from '../record/record.js';
import type { Step } from './steps.js';
import type { GuardFinding } from './judge.js';
import type { Observation } from './observation.js';
import { outlookOf } from './outlook.js';

export function withAdvice({ phase, message }: Progress, service: Service | undefined): string {
  if (!service?.terminating) return message;
  const others = listed(otherFinalizers(service));
  return [
    message,
    others && `Other finalizers also hold the Service: ${others}.`,
    phase === 'Deleting' && isHeld(service) && `To let it go now: ${skipWaitCommand(service)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Only what is new since the record was last written, so that a long wait makes no stream of Events. */
export function notices(observation: Observation, attempt: Attempt, progress: Progress): Notice[] {
  const { record, learned, service } = observation;
  const begun = firstDelete(observation, attempt);
  const done = begun ? [deleteNotice(begun)] : attempt.steps.flatMap(handOverNotice);
  const rulings = learned.resources.flatMap((entry) => {
    const earlier = record.status.resources.find(({ id }) => id === entry.id);
    const isSame =
      earlier?.verdict === entry.verdict && (earlier.reason === 'Taken') === (entry.reason === 'Taken');
    return isSame || entry.gone || isStillBeingMade(entry, observation) ? [] : rulingNotice(entry);
  });

  const warnings = outlookOf(observation).notices.filter(
    ({ message }) => !record.status.message.includes(message),
  );

  if (!isNews(observation, progress)) return [...rulings, ...warnings, ...done];
  const { reason, isTrouble } = progress;
  const news: Notice = {
    type: isTrouble ? 'Warning' : 'Normal',
    reason,
    // On a Service that nobody has deleted, a bare "Deletion waits" is alarming.
    message: (progress.phase === 'Active' ? 'No delete is under way. ' : '') + withAdvice(progress, service),
  };
  return [...rulings, news, ...warnings, ...done];
}

/** Events expire after an hour, and a hold that `kubectl describe` does not show is a mystery. */
const REMINDER = { first: 10_000, growth: 4, longest: 1_800_000 };

export function isNews({ record: { status }, service, now }: Observation, progress: Progress): boolean {
  const { reason, message, isTrouble } = progress;
  if (reason === 'NothingOwned' || reason === 'KeepingAddress') return false;
  // Each delete has its own Event, so a list that only got shorter is not news.
  if (reason !== status.reason || (isTrouble && message !== status.message)) return true;
  if (!service || !isHeld(service) || status.announcedAt === undefined) return false;

  const announcedAt = Date.parse(status.announcedAt);
  const gap = (announcedAt - Date.parse(status.since)) * REMINDER.growth;
  return now - announcedAt >= Math.min(Math.max(gap, REMINDER.first), REMINDER.longest);
}

/** Until the Service shows an address, nothing may tie a new load balancer to it yet. The condition says so. */
const isStillBeingMade = ({ reason }: Entry, { record: { spec } }: Observation): boolean =>
  reason === 'AmbiguousClusterName' && !spec.teardown && spec.addresses.length === 0;

const ADVICE: Partial<Record<Entry['verdict'], string>> = {
  foreign: " If only this Service should be using it, tell the cluster's administrator.",
  unproven: " It may be left behind in the cloud, so tell the cluster's administrator.",
};

function rulingNotice(entry: Entry): Notice[] {
  if (entry.verdict === 'owned' || entry.verdict === 'unknown') return [];
  const isWorrying = entry.verdict === 'foreign' || entry.verdict === 'unproven' || entry.reason === 'Taken';
  const advice = ADVICE[entry.verdict] ?? '';
  const proviso = entry.releasedByController
    ? ' The cloud controller can still delete it with the Service.'
    : '';
  return [
    {
      type: isWorrying ? 'Warning' : 'Normal',
      reason: `Resource${entry.verdict.replace(/^./, (initial) => initial.toUpperCase())}`,
      message: `Mooring will not delete ${label(entry)}: ${entry.message}.${proviso}${advice}`,
    },
  ];
}

const deleteNotice = ({ resource, message }: GuardFinding): Notice => ({
  type: 'Normal',
  reason: 'DeletingResource',
  message: `Deleting ${label(resource)}: ${message}.`,
});

function handOverNotice(step: Step): Notice[] {
  if (step.type !== 'handOver') return [];
  const { namespace, name } = step.heir.spec.service;
  const message = `Handed ${listed(step.resources.map(label))} over to Service ${namespace}/${name}, which uses them too. They stay until that Service goes.`;
  return [{ type: 'Normal', reason: 'HandedOver', message }];
}
