import { isInert, unmatchedAddresses, type Entry } from '../record/record.js';
import type { KubeApi } from '../kube/api.js';
import { readClusterId } from '../kube/connect.js';
import { dnsHostnames, fullName, isHeld, type Named, type Service } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import type { Mode } from '../kube/policy.js';
import { unique } from '../support/values.js';
import { forecast } from './forecast.js';
import { readEvents, type ServiceEvent } from './events.js';
import { listRecords, recordsNamed, type Stored } from './records.js';
import { findService } from './services.js';
import { deletedAt, statusOf, type ServiceStatus } from './service-status.js';

export interface Explanation extends Omit<ServiceStatus, 'uid' | 'phase' | 'service'> {
  uid: string | null;
  service: ServiceStatus['service'];
  /** `service` when there is no record to go by, or this user may not read it. */
  source: 'record' | 'service';
  phase: ServiceStatus['phase'] | null;
  /** Whether Mooring's finalizer is on the Service. */
  held: boolean;
  resources: Entry[];
  /** Seen in the Service's status, and never found in the cloud. */
  unmatchedAddresses: string[];
  /** What external-dns was asked to point at its addresses. */
  hostnames: string[];
  /** Empty once the Service is gone. */
  onDeletion: string[];
  events: ServiceEvent[];
  /** The records of other Services that have had this name. */
  otherRecords: string[];
}

/** `named` is a Service, present or past, or a record's name. */
export async function explain(api: KubeApi, named: Named, mode: Mode | undefined): Promise<Explanation> {
  const records = await listRecords(api);
  const candidates = Array.isArray(records) ? recordsNamed(records, named) : [];
  const asked = candidates.find(({ uid }) => uid === named.name);
  const place = asked && !isInert(asked) ? asked.spec.service : named;

  const namesake = await findService(api, place);
  const uid = asked?.uid ?? namesake?.uid ?? candidates[0]?.uid;
  const service = namesake?.uid === uid ? namesake : undefined;
  const stored = Array.isArray(records) ? records.find((record) => record.uid === uid) : undefined;
  const events = await readEvents(api, place, uid);
  if (uid === undefined && events.length === 0) {
    const nor = records === 'forbidden' ? 'Event about it' : 'record of it';
    throw new SetupError(`there is no Service ${fullName(named)}, and no ${nor}; check the name and -n`);
  }

  const record = stored && !isInert(stored) ? stored : undefined;
  const summary = await readStatus(api, service, stored, records !== 'forbidden');
  const isBinding = summary?.phase !== 'Inert';
  return {
    ...(summary ?? withoutRecord(place, service)),
    source: stored ? 'record' : 'service',
    held: service !== undefined && isHeld(service),
    resources: record?.status.resources ?? [],
    unmatchedAddresses: record ? unmatchedAddresses(record) : [],
    hostnames: unique([...(record?.spec.hostnames ?? []), ...(service ? dnsHostnames(service) : [])]),
    onDeletion: service ? forecast({ service, record: isBinding ? record : undefined, mode }) : [],
    events,
    otherRecords: candidates.filter((other) => other.uid !== uid).map((other) => other.uid),
  };
}

async function readStatus(
  api: KubeApi,
  service: Service | undefined,
  stored: Stored | undefined,
  seesRecords: boolean,
): Promise<ServiceStatus | undefined> {
  if (stored) return statusOf(stored.uid, stored, service, await readClusterId(api));
  return seesRecords && service && isHeld(service)
    ? statusOf(service.uid, undefined, service, '')
    : undefined;
}

type Heading = Pick<Explanation, keyof ServiceStatus>;

function withoutRecord({ namespace, name }: Named, service: Service | undefined): Heading {
  const { reason = '', message = silence(service) } = service?.condition ?? {};
  return {
    uid: service?.uid ?? null,
    namespace,
    name,
    service: service ? (service.terminating ? 'terminating' : 'live') : 'gone',
    addresses: service?.addresses ?? [],
    phase: null,
    reason,
    message,
    since: deletedAt(service),
    blockedBy: service?.terminating ? `finalizer ${service.finalizers.join(', ')}` : null,
  };
}

function silence(service: Service | undefined): string {
  if (!service) return 'Only its Events are left to go by.';
  if (isHeld(service)) return "Mooring's guard has said nothing about it yet.";
  return service.isLoadBalancer
    ? 'Mooring does not hold it: it is not installed, is in audit mode, or is set to leave this Service alone.'
    : 'It is not of type LoadBalancer, so Mooring leaves it alone.';
}
