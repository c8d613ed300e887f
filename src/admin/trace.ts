/** What the cluster knows of an address or a cloud resource: from its Services, their records and the history. */
import type { ServiceConvention } from '../conventions/convention.js';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { fullName, type Named, type Service } from '../kube/service.js';
import { readHistory } from '../record/history-api.js';
import type { HistoryEntry } from '../record/history.js';
import { isInert, label, type Entry, type LoadBalancerRecord } from '../record/record.js';
import { SetupError } from '../support/errors.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { namedAs } from './past.js';
import { listRecords } from './records.js';
import { interpreted, listServices } from './services.js';

type Identified = Pick<Entry, 'kind' | 'id' | 'address'>;

/** By its address, its ID, or the short ID that messages give. */
export const isCalled =
  (subject: string) =>
  ({ kind, id, address }: Identified): boolean =>
    subject === address || subject === id || label({ kind, id }) === `${kind} ${subject}`;

export interface Holder extends Named {
  uid: string;
  /** False if it had the resource once, and has lost it or left it behind. */
  hasIt: boolean;
  isGone: boolean;
}

export interface Trace {
  /** The Services that have it come first, then the latest that had it. */
  holders: Holder[];
  /** What the first holder's record says of it. */
  entry: Entry | undefined;
  history: HistoryEntry[];
  /** What could not be looked at, and so may know more. */
  blindSpots: string[];
}

/** `namespace` is where to look for someone who may not list every Service. */
export async function trace(
  api: KubeApi,
  subject: string,
  namespace: string,
  conventions: readonly ServiceConvention[],
): Promise<Trace> {
  const [{ services, blindSpot }, stored, past] = await Promise.all([
    visibleServices(api, namespace),
    listRecords(api),
    readHistory(api),
  ]);
  const records = Array.isArray(stored) ? stored.flatMap((record) => (isInert(record) ? [] : record)) : [];
  const history = typeof past === 'string' ? [] : past.entries.filter(isCalled(subject));
  const recorded = records.flatMap((record) => recordedIn(record, subject) ?? []).sort(byClaim);
  requireOne(subject, [...recorded.map(({ entry }) => entry), ...history]);

  const exists = new Set(services.map(({ uid }) => uid));
  const holder = (uid: string, { namespace, name }: Named, hasIt: boolean): Holder => {
    return { uid, namespace, name, hasIt, isGone: !exists.has(uid) };
  };
  const all = [
    ...interpreted(services, records, conventions)
      .filter(({ addresses }) => addresses.includes(subject))
      .map((each) => holder(each.uid, each, true)),
    ...recorded.map(({ record, entry }) => holder(record.uid, record.spec.service, !entry.gone)),
    ...history
      .toReversed()
      .flatMap(({ serviceUID, owner }) => (serviceUID ? holder(serviceUID, namedAs(owner), false) : [])),
  ];
  const holders = unique(all.map(({ uid }) => uid)).flatMap(
    (uid) => all.find((each) => each.uid === uid) ?? [],
  );
  return {
    holders,
    entry: recorded.find(({ record }) => record.uid === holders[0]?.uid)?.entry,
    history,
    blindSpots: [
      ...(blindSpot ? [blindSpot] : []),
      ...(stored === 'forbidden' ? ["you may not read Mooring's records"] : []),
      ...(past === 'forbidden' ? ["you may not read Mooring's history"] : []),
      ...(past === 'not installed' ? ['this cluster keeps no history of what went'] : []),
      ...(typeof past === 'string' ? [] : past.problems),
    ],
  };
}

export const holderNames = (holders: readonly Holder[]): string[] => unique(holders.map(fullName));

interface Recorded {
  record: LoadBalancerRecord;
  entry: Entry;
}

/** A record also lists a neighbour's resources that only bear its Service's name. Those are not the Service's. */
function recordedIn(record: LoadBalancerRecord, subject: string): Recorded | undefined {
  const entry = record.status.resources
    .filter(isCalled(subject))
    .find(({ verdict, proof }) => verdict !== 'foreign' || proof);
  return entry && { record, entry };
}

function byClaim(a: Recorded, b: Recorded): number {
  const rank = ({ record, entry }: Recorded): number =>
    (entry.gone ? 4 : 0) + (record.spec.teardown ? 2 : 0) + (entry.proof ? 0 : 1);
  const createdAt = ({ record }: Recorded): number => Date.parse(record.spec.service.createdAt);
  return rank(a) - rank(b) || createdAt(b) - createdAt(a);
}

/** An address passes from one resource to another. A short ID that fits two is a guess. */
function requireOne(subject: string, matches: readonly Identified[]): void {
  const ids = unique(matches.filter(({ address }) => address !== subject).map(({ id }) => id));
  if (ids.length > 1) throw new SetupError(`${subject} fits ${listed(ids)}; give the whole ID`);
}

async function visibleServices(
  api: KubeApi,
  namespace: string,
): Promise<{ services: Service[]; blindSpot?: string }> {
  try {
    return { services: await listServices(api) };
  } catch (error) {
    if (!(error instanceof Error && isRefusal(error.cause, 403))) throw error;
    const blindSpot = `you may not list Services outside namespace ${namespace}`;
    return { services: await listServices(api, namespace), blindSpot };
  }
}
