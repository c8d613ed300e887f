import { keepWishOf, type ServiceConvention } from '../conventions/convention.js';
import { currentFates, isTakenOver, type AddressFate } from '../record/fates.js';
import type { HistoryEntry } from '../record/history.js';
import { isAddressKind, isInert, unmatchedAddresses, type Entry } from '../record/record.js';
import type { KubeApi } from '../kube/api.js';
import { readClusterId } from '../kube/connect.js';
import { dnsHostnames, fullName, isHeld, type Named, type Service } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import type { Mode } from '../kube/policy.js';
import { isHostname } from '../support/hostname.js';
import { unique } from '../support/values.js';
import { forecast } from './forecast.js';
import { addressForecast } from './address-forecast.js';
import { controllerFailure, type ControllerFailure } from './controller-failure.js';
import { readPast } from './past.js';
import { isNotable, readEvents, type ServiceEvent } from './events.js';
import { listRecords, recordsNamed, type Stored } from './records.js';
import { conventionOf, findService } from './services.js';
import { deletedAt, statusOf, type ServiceStatus } from './service-status.js';

export interface Explanation extends Omit<ServiceStatus, 'uid' | 'phase' | 'service'> {
  uid: string | null;
  service: ServiceStatus['service'];
  /** `service` when there is no record or history to go by, or this user may not read them. */
  source: 'record' | 'history' | 'service';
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
  /** What deleting it does to each address, whoever deletes that. Empty without a record, and once it is gone. */
  addressFates: Pick<AddressFate, 'address' | 'outcome' | 'why'>[];
  /** Set while the cloud controller's latest attempt on its load balancer is a failure. */
  controllerFailure: ControllerFailure | null;
  /** What became of its resources. Empty until it is gone. */
  history: HistoryEntry[];
}

export class UnknownService extends SetupError {}

export interface ExplainOptions {
  mode: Mode | undefined;
  /** Those that may read a Service in their own way. */
  conventions: readonly ServiceConvention[];
  /** Which of the Services that have had the name is meant. By default, the latest. */
  uid?: string;
}

/** `named` is a Service, present or past, or its UID, which is its record's name. */
export async function explain(api: KubeApi, named: Named, options: ExplainOptions): Promise<Explanation> {
  const records = await listRecords(api);
  const candidates = Array.isArray(records) ? recordsNamed(records, named) : [];
  const asked = candidates.find(({ uid }) => uid === named.name);
  const recordedPlace = asked && !isInert(asked) ? asked.spec.service : named;

  const namesake = await findService(api, recordedPlace);
  const knownUid = options.uid ?? asked?.uid ?? namesake?.uid ?? candidates[0]?.uid;
  const found = namesake?.uid === knownUid ? namesake : undefined;
  const past = found ? undefined : await readPast(api, recordedPlace, knownUid);
  const { uid = knownUid, place = recordedPlace, entries: history = [] } = past ?? {};
  const stored = Array.isArray(records) ? records.find((record) => record.uid === uid) : undefined;
  const events = await readEvents(api, place, uid);
  if (uid === undefined && !events.some(isNotable) && history.length === 0) {
    const nor = records === 'forbidden' ? 'Event about it' : 'record of it';
    throw new UnknownService(`there is no Service ${fullName(named)}, and no ${nor}; check the name and -n`);
  }

  const record = stored && !isInert(stored) ? stored : undefined;
  const convention = conventionOf(found, stored, options.conventions);
  const service = found && (convention?.interpret?.(found) ?? found);
  const summary = await readStatus(api, service, stored, records !== 'forbidden');
  const binding = summary?.phase === 'Inert' ? undefined : record;
  const wish = service && convention ? keepWishOf(service, convention) : 'None';
  const fates = service && binding ? currentFates(binding, service, wish, options.mode) : [];
  const isRemembered = !stored && history.length > 0;
  return {
    ...(summary ?? withoutRecord(place, service)),
    ...(isRemembered && fromHistory(uid, history)),
    source: stored ? 'record' : isRemembered ? 'history' : 'service',
    held: service !== undefined && isHeld(service),
    resources: record?.status.resources ?? [],
    unmatchedAddresses: record ? unmatchedAddresses(record) : [],
    hostnames: unique([...(record?.spec.hostnames ?? []), ...(service ? dnsHostnames(service) : [])]),
    onDeletion: service
      ? [
          ...addressForecast({
            service,
            fates,
            wish,
            keepAnnotation: binding && convention?.keepAnnotation,
            howToKeep: convention?.howToKeep?.(service),
            isTakenOver: binding !== undefined && isTakenOver(binding.status),
          }),
          ...[convention?.costOfKeeping?.(service) ?? []].flat(),
          ...forecast({ service, record: binding, mode: options.mode }),
        ]
      : [],
    events: events.filter(isNotable),
    otherRecords: candidates.filter((other) => other.uid !== uid).map((other) => other.uid),
    addressFates: fates.map(({ address, outcome, why }) => ({ address, outcome, why })),
    controllerFailure: service ? controllerFailure(events) : null,
    history,
  };
}

const fromHistory = (uid: string | undefined, history: readonly HistoryEntry[]): Partial<Heading> => ({
  uid: uid ?? null,
  addresses: unique(
    history.flatMap(({ kind, address }) =>
      isAddressKind(kind) || isHostname(address) ? (address ?? []) : [],
    ),
  ),
  message: "Mooring's history is all that is left to go by.",
});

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
  if (isHeld(service)) return 'Mooring has said nothing about it yet.';
  return service.isLoadBalancer
    ? 'Mooring does not hold it: it is not installed, is in audit mode, or is set to leave this Service alone.'
    : 'It is not of type LoadBalancer, so Mooring leaves it alone.';
}
