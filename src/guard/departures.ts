/** What a look at the cloud adds to the history, besides the guard's own deletes. Pure. */
import { fullName } from '../kube/service.js';
import type { HistoryEntry } from '../record/history.js';
import { isAddressKind, label, type Entry } from '../record/record.js';
import { timestamp } from '../support/values.js';
import type { Observation } from './observation.js';
import type { Progress } from './progress.js';
import { UNCHECKED } from './registration.js';
import { graceEndsAt } from './steps.js';

type Account = Pick<HistoryEntry, 'by' | 'reason' | 'message'>;

/**
 * Everything that the record knows to be gone, not only what this look found. The history takes each resource once,
 * so the next leader fills in what a crash kept this one from writing.
 */
export function departures(observation: Observation, hasDeleted: (entry: Entry) => boolean): HistoryEntry[] {
  const { record, learned, now } = observation;
  if (observation.unreadable !== undefined || record.spec.withdrawn) return [];
  return record.status.resources.flatMap((before) => {
    const after = learned.resources.find(({ id }) => id === before.id);
    // A record can stay Unverified for longer than the history remembers.
    const isOldNews = before.gone && record.status.phase === 'Unverified';
    if ((after && !after.gone) || isOldNews || !concerns(before, observation)) return [];
    const at = before.gone ? record.status.since : timestamp(now);
    return {
      ...about(before, observation),
      at,
      outcome: 'deleted',
      ...whoDeleted(before, observation, hasDeleted),
    };
  });
}

/** What is still there when the teardown has nothing more to delete. */
export function leftInPlace(observation: Observation, { phase }: Pick<Progress, 'phase'>): HistoryEntry[] {
  const { record, learned, now } = observation;
  const { teardown, withdrawn } = record.spec;
  if (!teardown || withdrawn || phase !== 'Settling' || observation.unreadable !== undefined) return [];
  const at = record.status.phase === 'Settling' ? record.status.since : timestamp(now);
  return learned.resources
    .filter((entry) => !entry.gone && concerns(entry, observation))
    .map((entry) => {
      const { reason, message } = entry;
      return { ...about(entry, observation), at, outcome: 'kept', by: 'guard', reason, message };
    });
}

/** A record also lists a neighbour's resources that only bear the same name. */
const concerns = ({ verdict, proof, address = '' }: Entry, { record }: Observation): boolean =>
  verdict !== 'foreign' || proof !== undefined || record.spec.addresses.includes(address);

function about(
  { kind, id, name, address, verdict, description }: Entry,
  { record }: Observation,
): Omit<HistoryEntry, keyof Account | 'at' | 'outcome'> {
  return {
    kind,
    id,
    name,
    address,
    owner: fullName(record.spec.service),
    serviceUID: record.uid,
    verdict,
    description,
  };
}

const unknown = (reason: string, message: string): Account => ({ by: 'unknown', reason, message });

/** The cloud does not say who deleted a resource. The controller is named only if nobody else was expected to. */
function whoDeleted(entry: Entry, observation: Observation, hasDeleted: (entry: Entry) => boolean): Account {
  const { record, cluster, convention, settings } = observation;
  const { teardown } = record.spec;
  const { phase, reason, resources } = record.status;
  if (!teardown)
    return unknown('GoneWhileLive', 'it went while the Service lived: the controller or a person deleted it');
  if (entry.gone)
    return unknown('GoneEarlier', "the Service's record says that it is gone, but not who deleted it");

  // A port names its load balancer with a prefix. An address is only attached, and outlives what it is attached to.
  const whole = resources.find((other) => entry.parent?.endsWith(other.id) && hasDeleted(other));
  if (whole && !isAddressKind(entry.kind))
    return { by: 'guard', reason: 'WithItsParent', message: `it went with ${label(whole)}` };

  const isInherited = Date.parse(teardown.startedAt) < cluster.watchingSince();
  const wasInReach =
    settings.mode === 'enforce' && entry.proof !== undefined && graceEndsAt(observation) === undefined;
  if (isInherited && wasInReach)
    return unknown(
      'GoneUnwatched',
      'it went during a break in the watch: the controller or an earlier leader deleted it',
    );

  const isControllersTurn =
    phase === 'Active' ||
    reason === UNCHECKED ||
    reason === 'WaitingForController' ||
    reason === 'Deleting' ||
    convention.cleansUpLate;
  if (!isControllersTurn)
    return unknown('GoneLater', 'the controller had left it, and the guard did not delete it');
  const event = teardown.cause === 'TypeChanged' ? "the Service's type changed" : 'the Service was deleted';
  return {
    by: 'controller',
    reason: 'GoneInTeardown',
    message: `it went after ${event}, and not by the guard`,
  };
}
