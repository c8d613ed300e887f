/** The one index of who refers to what: every Service, of any type, and every record. */
import type { ServiceConvention } from '../conventions/convention.js';
import { mentionsIn } from '../kube/mentions.js';
import { fullName, uidName, wantsLoadBalancer, type Service } from '../kube/service.js';
import {
  handlesOf,
  type KnownService,
  type Peer,
  type References,
  type Subject,
} from '../ownership/references.js';
import { STAMPS } from '../support/names.js';
import { unique } from '../support/values.js';
import { unmatchedAddresses, type LoadBalancerRecord } from './record.js';

/** The cluster as a command knows it. Everything is keyed by Service UID. */
export interface ClusterView {
  service(uid: string): Service | undefined;
  /** A deleted Service whose last state has not reached its record yet. */
  final(uid: string): Service | undefined;
  record(uid: string): LoadBalancerRecord | undefined;
  /** The Services and records filed under a key of `serviceKeys` or `recordKeys`. */
  find(key: string): string[];
  /** The other objects that mention this ID or address. */
  objectsMentioning(key: string): readonly string[];
}

/** Mooring's own stamps are left out: the cluster's ID is in every one of them. */
function mentionsOf({ annotations, loadBalancerIP, asksFor = [] }: Service): string[] {
  const theirs = Object.entries(annotations).filter(([key]) => !STAMPS.some((stamp) => stamp === key));
  return [...mentionsIn([loadBalancerIP, theirs.map(([, value]) => value)]), ...asksFor];
}

/** After a change of type, the controller still works on a Service until it takes its finalizer off. */
const isControllersConcern = ({ isLoadBalancer, finalizers }: Service): boolean =>
  isLoadBalancer || finalizers.includes('service.kubernetes.io/load-balancer-cleanup');

/** Names, addresses and IDs cannot be mistaken for each other, so they share one index. */
export function serviceKeys(service: Service): string[] {
  const names = isControllersConcern(service) ? [fullName(service), uidName(service)] : [];
  return [...names, ...service.addresses, ...service.externalIPs, ...mentionsOf(service)];
}

export function recordKeys({ uid, spec, status }: LoadBalancerRecord): string[] {
  const { service, fipTag, addresses, wishes } = spec;
  const ids = status.resources.map(({ id }) => id);
  return [
    fullName(service),
    uidName({ uid }),
    fipTag,
    ...addresses,
    ...wishes.pinnedAddresses,
    ...wishes.references,
    ...ids,
  ];
}

function recorded({ uid, spec, status }: LoadBalancerRecord, isInSight: boolean): KnownService {
  return {
    uid,
    namespace: spec.service.namespace,
    name: spec.service.name,
    createdAt: Date.parse(spec.service.createdAt),
    isServed: false,
    addresses: spec.addresses,
    wishes: spec.wishes,
    finalStateMissed: !isInSight && !spec.teardown?.finalStateSeen,
    resources: status.resources,
  };
}

export function subjectOf(record: LoadBalancerRecord, service: Service | undefined): Subject {
  const { teardown, fipTag } = record.spec;
  return {
    ...recorded(record, service !== undefined),
    isServed: !teardown,
    tag: fipTag,
    leftAt: teardown && Date.parse(teardown.startedAt),
    unmatchedAddresses: unmatchedAddresses(record),
    sharers: record.status.sharers,
  };
}

export interface Reading {
  cluster: ClusterView;
  /** Reads the Services' wishes. Absent for a controller that serves no Service. */
  convention?: Pick<ServiceConvention, 'wishes' | 'obeysWishOf'>;
  isManaged?: (service: Service) => boolean;
  /** The UID of the Service that asks, which is left out. */
  except?: string;
}

export function referencesIn(reading: Reading): References {
  const { cluster, except } = reading;
  const peers = new Map<string, Peer[]>();
  const peerOnce = (uid: string): Peer[] => {
    const known = peers.get(uid) ?? peerOf(uid, reading);
    peers.set(uid, known);
    return known;
  };
  const find = (keys: readonly string[]): Peer[] =>
    unique(keys.flatMap((key) => cluster.find(key)))
      .filter((uid) => uid !== except)
      .sort()
      .flatMap(peerOnce);
  return {
    named: (name) => find([name]).filter((peer) => name === fullName(peer) || name === uidName(peer)),
    referringTo: (resource) => find(handlesOf(resource)),
    objectsMentioning: (resource) =>
      unique(handlesOf(resource).flatMap((key) => cluster.objectsMentioning(key))),
  };
}

function peerOf(uid: string, { cluster, convention, isManaged }: Reading): Peer[] {
  const service = cluster.service(uid);
  const seen = service ?? cluster.final(uid);
  const record = cluster.record(uid);
  const known = record && recorded(record, seen !== undefined);
  const isWatched = record !== undefined && !record.spec.withdrawn;
  if (!seen)
    return known
      ? [{ ...known, isManaged: isWatched, isOtherType: false, externalIPs: [], mentions: [] }]
      : [];

  // A live Service uses what it shows now. For one that is leaving, all that it ever asked for counts.
  const isLive = service !== undefined && wantsLoadBalancer(service);
  const past = isLive ? undefined : known;
  const { keepAddress = false, pinnedAddresses = [], references = [] } = convention?.wishes(seen) ?? {};
  return [
    {
      uid,
      namespace: seen.namespace,
      name: seen.name,
      createdAt: seen.createdAt,
      isServed: isLive || (service !== undefined && isControllersConcern(service) && !isWatched),
      addresses: [...seen.addresses, ...(past?.addresses ?? [])],
      wishes: {
        keepAddress: keepAddress || (past?.wishes.keepAddress ?? false),
        pinnedAddresses: [...pinnedAddresses, ...(past?.wishes.pinnedAddresses ?? [])],
        references,
      },
      isWishObeyed: service && convention?.obeysWishOf?.(service),
      finalStateMissed: false,
      resources: known?.resources ?? [],
      isManaged: (isManaged?.(seen) ?? false) && !record?.spec.withdrawn,
      isOtherType: service?.isLoadBalancer === false,
      externalIPs: service?.externalIPs ?? [],
      mentions: mentionsOf(seen),
    },
  ];
}
