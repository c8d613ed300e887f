import type { Convention, Party, Peer, Peers, Subject, Wishes } from '../conventions/convention.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import { covers, type Policy } from '../support/policy.js';
import { unique } from '../support/values.js';
import { unmatchedAddresses, type LoadBalancerRecord } from '../record/record.js';

/** The cluster as the guard knows it. Everything is keyed by Service UID. */
export interface ClusterView {
  service(uid: string): Service | undefined;
  /** A deleted Service whose last state has not reached its record yet. */
  final(uid: string): Service | undefined;
  record(uid: string): LoadBalancerRecord | undefined;
  /** The Services and records filed under a key of `serviceKeys` or `recordKeys`. */
  find(key: string): string[];
  /** Since when no Service can have come and gone unseen. */
  watchingSince(): number;
}

const wishKeys = ({ pinnedAddresses, references }: Wishes): string[] => [...pinnedAddresses, ...references];

/** Names, addresses and IDs cannot be mistaken for each other, so they share one index. */
export function serviceKeys(service: Service, conventions: readonly Convention[]): string[] {
  if (!service.isLoadBalancer) return [];
  const wished = conventions.flatMap((convention) => wishKeys(convention.wishes(service)));
  return [fullName(service), ...service.addresses, ...wished];
}

export function recordKeys({ spec, status }: LoadBalancerRecord): string[] {
  const ids = status.resources.map(({ id }) => id);
  return [fullName(spec.service), spec.fipTag, ...spec.addresses, ...wishKeys(spec.wishes), ...ids];
}

function partyOf({ uid, spec, status }: LoadBalancerRecord, isInSight: boolean): Party {
  return {
    uid,
    namespace: spec.service.namespace,
    name: spec.service.name,
    createdAt: Date.parse(spec.service.createdAt),
    addresses: spec.addresses,
    wishes: spec.wishes,
    finalStateMissed: !isInSight && !spec.teardown?.finalStateSeen,
    resources: status.resources,
  };
}

export function subjectOf(
  record: LoadBalancerRecord,
  service: Service | undefined,
  clusterName: string,
): Subject {
  return {
    ...partyOf(record, service !== undefined),
    clusterNames: unique([...record.status.clusterNames, clusterName]).filter(Boolean),
    currentClusterName: clusterName || undefined,
    leftAt: record.spec.teardown && Date.parse(record.spec.teardown.startedAt),
    unmatchedAddresses: unmatchedAddresses(record),
    sharers: record.status.sharers,
  };
}

/** Every Service but the one named, whether or not Mooring manages it. */
export function peersOf(ownUid: string, cluster: ClusterView, convention: Convention, policy: Policy): Peers {
  const find = (...keys: (string | undefined)[]): Peer[] =>
    unique(keys.flatMap((key) => (key === undefined ? [] : cluster.find(key))))
      .filter((uid) => uid !== ownUid)
      .sort()
      .flatMap((uid) => peerOf(uid, cluster, convention, policy) ?? []);
  return {
    named: (service) => find(fullName(service)),
    concernedWith: ({ id, address }) => find(id, address),
  };
}

function peerOf(uid: string, cluster: ClusterView, convention: Convention, policy: Policy): Peer | undefined {
  const service = cluster.service(uid);
  const seen = service ?? cluster.final(uid);
  const record = cluster.record(uid);
  const recorded = record && partyOf(record, seen !== undefined);
  if (!seen) return recorded && { ...recorded, live: false, managed: !record.spec.withdrawn };

  // A live Service uses what it shows now. For one that is leaving, all that it ever asked for counts.
  const live = service !== undefined && wantsLoadBalancer(service);
  const past = live ? undefined : recorded;
  const wishes = convention.wishes(seen);
  return {
    uid,
    namespace: seen.namespace,
    name: seen.name,
    createdAt: seen.createdAt,
    addresses: [...seen.addresses, ...(past?.addresses ?? [])],
    wishes: {
      keepAddress: wishes.keepAddress || (past?.wishes.keepAddress ?? false),
      pinnedAddresses: [...wishes.pinnedAddresses, ...(past?.wishes.pinnedAddresses ?? [])],
      references: wishes.references,
    },
    finalStateMissed: false,
    resources: recorded?.resources ?? [],
    live,
    managed: covers(policy, seen) && convention.handles(seen) && !record?.spec.withdrawn,
  };
}

/** The latest Service of the same name, if it came after the subject. */
export function successorOf(subject: Subject, peers: Peers, cluster: ClusterView): Peer | undefined {
  const namesakes = peers.named(subject);
  if (cluster.service(subject.uid)) return undefined;
  return (
    namesakes.find(({ uid }) => cluster.service(uid)) ??
    namesakes
      .filter(({ createdAt }) => createdAt > subject.createdAt)
      .sort((a, b) => b.createdAt - a.createdAt)[0]
  );
}
