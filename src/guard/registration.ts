/**
 * The half of the guard that needs no cloud: it keeps each record's spec and each Service's stamps true,
 * and opens the ways out. A cloud that hangs therefore delays none of these.
 */
import type { ServiceConvention } from '../conventions/convention.js';
import {
  dnsHostnames,
  isHeld,
  otherFinalizers,
  skipWaitReason,
  wantsLoadBalancer,
  type Service,
} from '../kube/service.js';
import type { Wishes } from '../ownership/references.js';
import { isServiceTag } from '../ownership/tags.js';
import { formatDuration } from '../support/duration.js';
import { CREATED_BY, FINALIZER, FIP_TAG, OWNER_CLUSTER, SKIP_WAIT } from '../support/names.js';
import { covers, skipWaitCommand } from '../kube/policy.js';
import { sameJson, timestamp, unique } from '../support/values.js';
import { conditionEffects } from './condition.js';
import { aboutRecord, letGo, release, type Effect } from './effects.js';
import {
  danglingDns,
  isInert,
  type InertRecord,
  type LoadBalancerRecord,
  type Spec,
  type Status,
} from '../record/record.js';
import type { Settings } from './settings.js';

/** The reason in a record whose cloud resources have not been read since its Service came or went. */
export const UNCHECKED = 'Checking';

export interface Registration {
  uid: string;
  service: Service | undefined;
  /** The Service as it was deleted, if the watch saw that. */
  final: Service | undefined;
  stored: LoadBalancerRecord | InertRecord | undefined;
  conventions: readonly ServiceConvention[];
  settings: Settings;
  now: number;
  isTagTaken(tag: string): boolean;
  newServiceTag(): string;
}

export interface RegistrationPlan {
  effects: Effect[];
  wakeAt?: number;
}

export function planRegistration(facts: Registration): RegistrationPlan {
  const { service, stored, settings } = facts;
  if (stored && isInert(stored)) return service ? underInertRecord(service, stored, facts) : { effects: [] };

  const seen = service ?? facts.final;
  const convention = facts.conventions.find((each) =>
    stored ? each.name === stored.spec.convention : seen && each.handles(seen),
  );
  const place = seen ?? stored?.spec.service;
  const isWithdrawn = stored?.spec.withdrawn && !(service && wantsLoadBalancer(service));
  // A controller takes its own finalizer off during a teardown, after which the Service can look like another's.
  const isLeaving = stored !== undefined && !(service && wantsLoadBalancer(service));
  const isOthers = convention?.isDisabled ?? (seen && !isLeaving && !convention?.handles(seen));
  if (!place || !convention || !covers(settings, place) || isOthers || isWithdrawn) {
    return { effects: [...withdraw(service, stored), ...leftAloneNotice(facts)] };
  }

  const base =
    stored ?? (seen && (seen.isLoadBalancer || isHeld(seen)) && newRecord(seen, convention, facts));
  if (!base) return { effects: [] };
  const { record, effects, wakeAt } =
    service && wantsLoadBalancer(service)
      ? whileLive(base, service, convention, facts)
      : whileLeaving(base, convention, facts);
  const save: Effect[] = stored && sameJson(record.spec, stored.spec) ? [] : [{ type: 'saveRecord', record }];
  return { effects: [...save, ...effects], wakeAt };
}

type Update = RegistrationPlan & { record: LoadBalancerRecord };

function whileLive(
  base: LoadBalancerRecord,
  service: Service,
  convention: ServiceConvention,
  facts: Registration,
): Update {
  const wishes = convention.wishes(service);
  const spec: Spec = {
    ...base.spec,
    addresses: unique([...base.spec.addresses, ...service.addresses]),
    hostnames: hostnames([], service),
    wishes: { ...accumulated(base.spec.wishes, wishes), keepAddress: wishes.keepAddress },
    teardown: undefined,
    withdrawn: undefined,
  };
  const isBack = base.spec.teardown !== undefined || base.spec.withdrawn;
  const status = isBack ? { ...base.status, ...unchecked('Active', facts.now) } : base.status;
  const effects = facts.settings.mode === 'audit' ? release(service) : stamp(service, spec);
  return { record: { ...base, spec, status }, effects };
}

function whileLeaving(base: LoadBalancerRecord, convention: ServiceConvention, facts: Registration): Update {
  const { service, final, settings, now } = facts;
  const seen = service ?? final;
  const earlier = base.spec.teardown;
  const startedAt = earlier ? Date.parse(earlier.startedAt) : now;
  const holdEndsAt = settings.maxHold === undefined ? undefined : startedAt + settings.maxHold;
  const wayOut = service && wayOutFor(service, holdEndsAt, facts);

  // Until the Service is really gone, its author can still ask to keep the address.
  const isLastState = service?.terminating && otherFinalizers(service).length === 0;
  const finalStateSeen = service
    ? Boolean(isLastState && (wayOut !== undefined || !isHeld(service)))
    : final !== undefined || (earlier?.finalStateSeen ?? false);
  const goneAt = !service || finalStateSeen ? (earlier?.goneAt ?? timestamp(now)) : undefined;
  const cause = earlier?.cause ?? (service ? (service.terminating ? 'Deleted' : 'TypeChanged') : 'Vanished');
  const spec: Spec = {
    ...base.spec,
    addresses: unique([...base.spec.addresses, ...(seen?.addresses ?? [])]),
    hostnames: hostnames(base.spec.hostnames ?? [], seen),
    wishes: seen ? accumulated(base.spec.wishes, convention.wishes(seen)) : base.spec.wishes,
    teardown: { startedAt: timestamp(startedAt), cause, finalStateSeen, goneAt },
  };
  const record = {
    ...base,
    spec,
    status: earlier ? base.status : { ...base.status, ...unchecked('Deleting', now) },
  };

  const dns = earlier ? undefined : danglingDns(spec);
  const reminder = dns ? [aboutRecord(record, { type: 'Warning', reason: 'CheckDNS', message: dns })] : [];

  if (service && settings.mode === 'audit') return { record, effects: [...reminder, ...letGo(service)] };
  if (!service || !isHeld(service)) return { record, effects: reminder };
  if (!wayOut) return { record, effects: [...reminder, ...dropEarlySkipWait(service)], wakeAt: holdEndsAt };
  const message = `${wayOut.message} Mooring goes on with the clean-up; to follow it: mooring explain ${record.uid}`;
  const notice = aboutRecord(record, { type: 'Warning', reason: wayOut.reason, message });
  return { record, effects: [...reminder, ...letGo(service), notice] };
}

function wayOutFor(
  service: Service,
  holdEndsAt: number | undefined,
  { settings, now }: Registration,
): { reason: string; message: string } | undefined {
  const reason = service.terminating ? skipWaitReason(service) : undefined;
  if (reason)
    return { reason: 'WaitSkipped', message: `Let go on request: ${JSON.stringify(reason.slice(0, 200))}.` };
  if (holdEndsAt === undefined || now < holdEndsAt) return undefined;
  return {
    reason: 'MaxHoldReached',
    message: `Let go after ${formatDuration(settings.maxHold ?? 0)} (--max-hold).`,
  };
}

/** The most that is remembered of each kind of wish, so that no author can make a record too large to store. */
const MOST_WISHES = 32;

/** A change of type or a `kubectl replace` can drop a wish in the very update that starts the teardown. */
function accumulated(earlier: Wishes, later: Wishes): Wishes {
  return {
    keepAddress: earlier.keepAddress || later.keepAddress,
    pinnedAddresses: unique([...earlier.pinnedAddresses, ...later.pinnedAddresses]).slice(-MOST_WISHES),
    references: unique([...earlier.references, ...later.references]).slice(-MOST_WISHES),
  };
}

function hostnames(earlier: readonly string[], service: Service | undefined): string[] | undefined {
  const all = unique([...earlier, ...(service ? dnsHostnames(service) : [])]).slice(0, MOST_WISHES);
  return all.length > 0 ? all : undefined;
}

function newRecord(service: Service, convention: ServiceConvention, facts: Registration): LoadBalancerRecord {
  const { clusterId } = facts.settings;
  const { [FIP_TAG]: stamped = '', [OWNER_CLUSTER]: stampedIn } = service.annotations;
  const isOwnStamp = stampedIn === clusterId && isServiceTag(stamped) && !facts.isTagTaken(stamped);
  return {
    uid: facts.uid,
    resourceVersion: '',
    spec: {
      formatVersion: 1,
      clusterID: clusterId,
      convention: convention.name,
      fipTag: isOwnStamp ? stamped : facts.newServiceTag(),
      service: { namespace: service.namespace, name: service.name, createdAt: timestamp(service.createdAt) },
      addresses: [],
      wishes: { keepAddress: false, pinnedAddresses: [], references: [] },
    },
    status: {
      ...unchecked('Active', facts.now),
      clusterNames: [],
      matchedAddresses: [],
      sharers: [],
      resources: [],
    },
  };
}

const unchecked = (
  phase: Status['phase'],
  now: number,
): Pick<Status, 'phase' | 'since' | 'reason' | 'message' | 'waitingFor'> => ({
  phase,
  since: timestamp(now),
  reason: UNCHECKED,
  message: 'Mooring is reading the cloud.',
  waitingFor: undefined,
});

/** Makes the Service's stamps a true copy of its record. */
function stamp(service: Service, spec: Spec): Effect[] {
  const wanted: Record<string, string | null> = {
    [OWNER_CLUSTER]: spec.clusterID,
    [FIP_TAG]: spec.fipTag,
    [SKIP_WAIT]: null,
    // Beside a tag that is not the record's, the name came with a copied manifest.
    ...(service.annotations[FIP_TAG] !== spec.fipTag && { [CREATED_BY]: null }),
  };
  const changes = Object.entries(wanted).filter(
    ([key, value]) => (service.annotations[key] ?? null) !== value,
  );
  if (changes.length === 0 && isHeld(service)) return [];
  const finalizers = unique([...service.finalizers, FINALIZER]);
  return [{ type: 'changeMetadata', change: { finalizers, annotations: Object.fromEntries(changes) } }];
}

function dropEarlySkipWait({ terminating, annotations, finalizers }: Service): Effect[] {
  if (terminating || !(SKIP_WAIT in annotations)) return [];
  return [{ type: 'changeMetadata', change: { finalizers, annotations: { [SKIP_WAIT]: null } } }];
}

/** Leaving Mooring's scope is not leaving the cluster: it must never start a teardown. */
function withdraw(service: Service | undefined, stored: LoadBalancerRecord | undefined): Effect[] {
  const effects = service && (stored || isHeld(service)) ? letGo(service) : [];
  if (!stored || stored.spec.withdrawn) return effects;
  return [
    { type: 'saveRecord', record: { ...stored, spec: { ...stored.spec, withdrawn: true } } },
    ...effects,
  ];
}

/** A user who expects a hold must learn that there is none. */
function leftAloneNotice({ service, conventions, settings }: Registration): Effect[] {
  // Whatever its class: a class is one of the ways in which a Service is another controller's.
  if (!service || !wantsLoadBalancer(service) || !covers(settings, { namespace: service.namespace }))
    return [];
  const controller = conventions.map((convention) => convention.leavesTo?.(service)).find(Boolean);
  if (controller === undefined) return [];
  const message = `${controller} manages this Service, so Mooring neither holds it nor deletes its resources.`;
  return [{ type: 'announce', about: service, notice: { type: 'Normal', reason: 'LeftAlone', message } }];
}

/** Nothing can be confirmed, so the hold stands. The ways out stay open. */
function underInertRecord(service: Service, record: InertRecord, facts: Registration): RegistrationPlan {
  const {
    settings: { mode, maxHold },
    now,
  } = facts;
  if (!isHeld(service)) return { effects: [] };
  const wakeAt =
    maxHold === undefined || service.deletionStartedAt === undefined
      ? undefined
      : service.deletionStartedAt + maxHold;
  const warn = (notice: { reason: string; message: string }): Effect => ({
    type: 'announce',
    about: service,
    notice: { type: 'Warning', ...notice },
  });
  const wayOut = wayOutFor(service, wakeAt, facts);
  if (mode === 'audit' || wayOut) return { effects: [...letGo(service), ...(wayOut ? [warn(wayOut)] : [])] };

  const reason = 'RecordInert';
  const message =
    `Deletion waits, because Mooring cannot use its record of this Service (${record.uid}): ${record.inert}. Tell the cluster's administrator. ` +
    `To let a deleted Service go: ${skipWaitCommand(service)}`;
  const effects = conditionEffects(service, { isDone: false, reason, message }, now);
  return { effects: effects.length > 0 ? [...effects, warn({ reason, message })] : [], wakeAt };
}
