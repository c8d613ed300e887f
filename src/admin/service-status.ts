/** Where a Service stands, from its record and from the Service itself, since a record is only as fresh as its guard. */
import { isInert, type LoadBalancerRecord, type Status } from '../record/record.js';
import { isHeld, otherFinalizers, wantsLoadBalancer, type Service } from '../kube/service.js';
import { listed } from '../support/text.js';
import { timestamp } from '../support/values.js';
import type { Stored } from './records.js';

export interface ServiceStatus {
  /** The Service's UID, which is the record's name. */
  uid: string;
  /** Null only for an unreadable record whose Service is gone. */
  namespace: string | null;
  name: string | null;
  service: 'live' | 'terminating' | 'gone';
  addresses: readonly string[];
  phase: Status['phase'] | 'Inert' | 'Unrecorded';
  reason: string;
  message: string;
  since: string | null;
  /** Null when nothing is in the way. */
  blockedBy: string | null;
}

type State = Pick<ServiceStatus, 'phase' | 'reason' | 'message' | 'since' | 'blockedBy'>;

const GUARD = 'the guard';
const CHECK_THE_GUARD = 'If this lasts, check that it is running: mooring doctor';

/** With no guard running, only the Service itself tells how long it has been waiting. */
export const deletedAt = (service: Service | undefined): string | null =>
  service?.deletionStartedAt === undefined ? null : timestamp(service.deletionStartedAt);

export function statusOf(
  uid: string,
  stored: Stored | undefined,
  service: Service | undefined,
  clusterId: string,
): ServiceStatus {
  const spec = stored && !isInert(stored) ? stored.spec : undefined;
  const named = service ?? spec?.service;
  return {
    uid,
    namespace: named?.namespace ?? null,
    name: named?.name ?? null,
    service: service ? (service.terminating ? 'terminating' : 'live') : 'gone',
    addresses: service?.addresses.length ? service.addresses : (spec?.addresses ?? []),
    ...stateOf(stored, service, clusterId),
  };
}

function stateOf(stored: Stored | undefined, service: Service | undefined, clusterId: string): State {
  const since = deletedAt(service);
  const isWaiting = service !== undefined && service.terminating && isHeld(service);
  const inert = (why: string): State => ({
    phase: 'Inert',
    reason: 'RecordInert',
    message: `Nothing is done on this record's word: ${why}.`,
    since,
    blockedBy: service && isHeld(service) ? 'an inert record' : null,
  });
  if (!stored) {
    const message = `The guard has not recorded this Service. ${CHECK_THE_GUARD}`;
    return { phase: 'Unrecorded', reason: 'NoRecord', message, since, blockedBy: isWaiting ? GUARD : null };
  }
  if (isInert(stored)) return inert(stored.inert);
  if (stored.spec.clusterID !== clusterId) return inert(`it was written in cluster ${stored.spec.clusterID}`);
  if (!stored.spec.teardown && !stored.spec.withdrawn && !(service && wantsLoadBalancer(service))) {
    const message = `The guard has not begun the clean-up. ${CHECK_THE_GUARD}`;
    return { phase: stored.status.phase, reason: 'Unnoticed', message, since, blockedBy: GUARD };
  }
  const { phase, reason, message } = stored.status;
  return { phase, reason, message, since: stored.status.since, blockedBy: blockerOf(stored, service) };
}

function blockerOf({ status }: LoadBalancerRecord, service: Service | undefined): string | null {
  if (status.waitingFor !== undefined) return status.waitingFor;
  if (status.phase === 'Deleting' || status.reason === 'CloudUnreadable') return 'the cloud to answer';
  if (!service?.terminating) return null;
  return isHeld(service) ? GUARD : `finalizer ${listed(otherFinalizers(service))}`;
}

/** Every record, and every held Service that has none. Those that are blocked come first, longest first. */
export function allStatuses(
  records: readonly Stored[],
  services: readonly Service[],
  clusterId: string,
): ServiceStatus[] {
  const recordOf = new Map(records.map((record) => [record.uid, record]));
  const serviceOf = new Map(services.map((service) => [service.uid, service]));
  const uids = new Set([...recordOf.keys(), ...services.filter(isHeld).map(({ uid }) => uid)]);
  return [...uids]
    .map((uid) => statusOf(uid, recordOf.get(uid), serviceOf.get(uid), clusterId))
    .sort(byUrgency);
}

function urgency({ blockedBy, service, phase }: ServiceStatus): number {
  if (blockedBy === null) return phase === 'Active' ? 0 : 1;
  if (phase === 'Active' && service === 'live') return 2;
  return service === 'terminating' ? 4 : 3;
}

function byUrgency(a: ServiceStatus, b: ServiceStatus): number {
  const began = ({ blockedBy, since }: ServiceStatus): number => (blockedBy && since ? Date.parse(since) : 0);
  const name = ({ namespace, name }: ServiceStatus): string => `${namespace ?? ''} ${name ?? ''}`;
  return urgency(b) - urgency(a) || began(a) - began(b) || name(a).localeCompare(name(b));
}
