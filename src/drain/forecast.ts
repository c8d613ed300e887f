/**
 * What deleting all the Services at once would do. It asks the guard's own judgement about a copy of the cluster in
 * which they are gone, and nothing is deleted from the cloud on its word. Pure.
 */
import { identity } from '../clouds/follow.js';
import { keepWishOf, type ServiceConvention } from '../conventions/convention.js';
import type { CloudRead, WatchedCluster } from '../guard/gather.js';
import type { GuardFinding } from '../guard/judge.js';
import { observe, type Observation } from '../guard/observation.js';
import { fullName, uidName, wantsLoadBalancer, type Service } from '../kube/service.js';
import { controllerRelease, fateOf, leavingOf, type Leaving } from '../ownership/fate.js';
import { isCommon } from '../ownership/findings.js';
import { allNames, type Unit } from '../ownership/unit.js';
import { label, type LoadBalancerRecord } from '../record/record.js';
import { timestamp, unique } from '../support/values.js';
import { indexView, type View } from '../sweep/view.js';
import { withProviso, type Item } from './report.js';

/** A Service, present or past, with what was read and judged of it as things are now. */
export interface Case {
  present: Observation;
  read: CloudRead;
}

export interface Forecast {
  items: Item[];
  /** By UID, the Services that must not be deleted, and why. */
  spared: Map<string, string>;
  /** The UIDs of the Services that must have the controller's keep annotation before they are deleted. */
  toAnnotate: Set<string>;
}

/** One resource, in the eyes of all the Services that it concerns. */
interface Opinion {
  finding: GuardFinding;
  concerned: Observation[];
  /** Those whose deletion leads the controller to it. */
  reaching: Observation[];
}

export const asWatched = (view: View, clockOffset: number, now: number): WatchedCluster => ({
  ...indexView(view),
  nodes: () => view.nodes,
  watchingSince: () => now,
  clockOffset: () => clockOffset,
});

/** Each protection changes the verdicts on the rest, so this goes round until no further one is needed. */
export function forecast(cases: readonly Case[], view: View): Forecast {
  const [spared, toAnnotate] = [new Map<string, string>(), new Set<string>()];
  /** Why each address was to stay before the drain's own annotation became the reason. */
  const firstReasons = new Map<string, GuardFinding>();
  const live = new Set(view.services.filter(wantsLoadBalancer).map(({ uid }) => uid));
  const unwatched = leavingUnrecorded(
    view,
    cases.map(({ present }) => present.convention),
  );
  for (;;) {
    const before = spared.size + toAnnotate.size;
    const observations = afterDeletion(cases, view, { spared, toAnnotate });
    const isLeaving = leavingOf(
      [
        ...unwatched,
        ...observations.flatMap(({ record, service }) => (service && record.spec.teardown ? service : [])),
      ],
      observations.flatMap(({ clusterNames }) => allNames(clusterNames)),
    );
    const opinions = opinionsOf(observations);
    for (const opinion of opinions) {
      const { finding, reaching } = opinion;
      if (!isWanted(finding) && !isOfServiceThatIsLeft(opinion)) continue;
      if (!isAtRisk(opinion, isLeaving) && !mayMeetOldController(opinion)) continue;
      for (const { service, convention } of reaching) {
        if (!service || spared.has(service.uid)) continue;
        if (finding.part.role === 'address' && convention.keepAnnotation !== undefined) {
          if (keepWishOf(service, convention) !== 'Honoured') toAnnotate.add(service.uid);
          if (!firstReasons.has(identity(finding.resource)))
            firstReasons.set(identity(finding.resource), finding);
        } else if (live.has(service.uid)) {
          const { resource, verdict, message } = finding;
          const why = verdict === 'owned' ? 'used by a Service that is left' : `${verdict}: ${message}`;
          spared.set(
            service.uid,
            `the cloud controller would delete ${label(resource)} with it, which is ${why}`,
          );
        }
      }
    }
    if (spared.size + toAnnotate.size > before) continue;

    for (const uid of spared.keys()) toAnnotate.delete(uid);
    const items: Item[] = [];
    for (const opinion of opinions) {
      const { resource } = opinion.finding;
      const { verdict, reason, message } = firstReasons.get(identity(resource)) ?? opinion.finding;
      const services = unique(opinion.concerned.map(({ record }) => fullName(record.spec.service)));
      items.push({ resource, services, verdict, reason, message, ...outcomeOf(opinion, isLeaving, items) });
    }
    return { items, spared, toAnnotate };
  }
}

/** Such as one whose type was changed before Mooring knew it. Its mark holds nothing up once the controller gets to it. */
export function leavingUnrecorded(
  { services, records }: View,
  conventions: readonly ServiceConvention[],
): Service[] {
  const recorded = new Set(records.map(({ uid }) => uid));
  const finalizers = new Set(conventions.flatMap(({ controllerFinalizers }) => controllerFinalizers));
  return services.filter(
    (service) =>
      !recorded.has(service.uid) &&
      !wantsLoadBalancer(service) &&
      service.finalizers.some((each) => finalizers.has(each)),
  );
}

function afterDeletion(cases: readonly Case[], view: View, plan: Omit<Forecast, 'items'>): Observation[] {
  const imagined = cases.map((each) => ({ ...each, ...deleted(each.present, plan) }));
  const services = new Map(imagined.map(({ record, service }) => [record.uid, service]));
  const future: View = {
    ...view,
    services: view.services.map((service) => services.get(service.uid) ?? service),
    records: imagined.map(({ record }) => record),
  };
  const [first] = cases;
  if (!first) return [];
  const cluster = asWatched(future, first.present.cluster.clockOffset(), first.present.now);
  return imagined.map(({ present, read, record }) => observe({ ...present, record, cluster }, read));
}

/** The Service and its record as the drain would leave them. */
function deleted(
  { record, learned, service, convention, now }: Observation,
  { spared, toAnnotate }: Omit<Forecast, 'items'>,
): { record: LoadBalancerRecord; service: Service | undefined } {
  if (!service || spared.has(service.uid)) return { record: { ...record, status: learned }, service };
  const { wishes, teardown } = record.spec;
  const keeps = toAnnotate.has(service.uid);
  const spec: LoadBalancerRecord['spec'] = {
    ...record.spec,
    wishes: { ...wishes, keepAddress: wishes.keepAddress || keeps },
    teardown: teardown ?? { startedAt: timestamp(now), cause: 'Deleted', finalStateSeen: false },
  };
  const annotations = { ...service.annotations, ...(keeps && { [convention.keepAnnotation ?? '']: 'true' }) };
  return {
    record: { ...record, spec, status: learned },
    service: { ...service, annotations, terminating: true },
  };
}

/** A sharer sees only that the resource is another record's, so its view counts for least. */
const rank = ({ verdict, reason }: GuardFinding): number =>
  reason === 'OtherRecord' || reason === 'LeftToOthers'
    ? Infinity
    : ['unknown', 'kept', 'owned', 'foreign', 'borrowed', 'shared', 'unproven'].indexOf(verdict);

/** In the order of deletion. */
function opinionsOf(observations: readonly Observation[]): Opinion[] {
  const opinions = new Map<string, Opinion>();
  for (const observation of observations) {
    for (const finding of observation.findings) {
      const opinion = opinions.get(identity(finding.resource)) ?? { finding, concerned: [], reaching: [] };
      if (rank(finding) < rank(opinion.finding)) opinion.finding = finding;
      opinion.concerned.push(observation);
      if (reaches(observation, finding)) opinion.reaching.push(observation);
      opinions.set(identity(finding.resource), opinion);
    }
  }
  const kinds = unique(observations.flatMap(({ convention }) => convention.kinds));
  const place = ({ finding }: Opinion): number => kinds.indexOf(finding.resource.kind);
  return [...opinions.values()].sort(
    (a, b) => place(a) - place(b) || Number(isCommon(a.finding)) - Number(isCommon(b.finding)),
  );
}

/** The Service's status shows the unit's address, or an annotation has its ID. */
export const serves = ({ unit }: GuardFinding, { spec }: LoadBalancerRecord): boolean =>
  unit.parts.some(
    ({ resource: { id, address = '' } }) =>
      spec.wishes.references.includes(id) || spec.addresses.includes(address),
  );

/** The controller goes by the ID in a Service's annotation. Without one it goes by name, and may find a namesake's. */
function reaches(observation: Observation, finding: GuardFinding): boolean {
  const { service, record, convention } = observation;
  if (!service || !record.spec.teardown || isSparedByName(observation, finding)) return false;
  const isFoundByName = !service.annotations[convention.idAnnotation ?? ''];
  const { mark, releasedAfter = [] } = finding.part;
  const hasItsUid = [mark, ...releasedAfter].some((each) => each?.uidName === uidName(record));
  return isFoundByName || serves(finding, record) || hasItsUid;
}

const isSparedByName = ({ service, convention }: Observation, { part }: GuardFinding): boolean =>
  part.isTakenAlong === true &&
  service !== undefined &&
  convention.isSparedFor?.(service, part.resource) === true;

/**
 * Someone has a claim on it. That it is merely unproven, or back in a pool, is no reason to stop the controller.
 * A verdict gives only the first reason to spare, and a weak one must not hide a claim.
 */
function isWanted({ verdict, evidence, claim }: GuardFinding): boolean {
  const { elsewhere, usedBy, brought, taken, addedTo, disputed } = evidence;
  if (verdict === 'kept' || verdict === 'foreign' || usedBy.length > 0) return true;
  if ((elsewhere ?? disputed) !== undefined) return true;
  return claim.pooled === undefined && (brought ?? taken ?? addedTo) !== undefined;
}

const isOfServiceThatIsLeft = ({ finding, concerned }: Opinion): boolean =>
  finding.verdict === 'owned' && concerned.some(({ record }) => !record.spec.teardown);

/** Whether a living controller deletes it when these Services go, unless an annotation says otherwise. */
function isAtRisk({ finding, reaching }: Opinion, isLeaving: Leaving): boolean {
  const { part, unit, evidence } = finding;
  if (controllerRelease(finding, isLeaving) === 'WithService') return true;
  if (part.isTakenAlong && reaching.length > 0) return true;
  if (part.releasedAfter) {
    if (part.role === 'listener' && part.releasedAfter.some(isLeaving)) return true;
    if (hasNoTenants(unit) && reaching.some(({ record }) => serves(finding, record))) return true;
    // What is named for another cluster may be this one's under a name that Mooring was not given.
    return evidence.elsewhere !== undefined && !isRenamedAway(finding, isLeaving);
  }
  if (unit.protectedBy) return false;
  const isOneServices =
    part.role === 'listener' || (part.role === 'core' && part.mark?.uidName !== undefined);
  return isOneServices && part.mark !== undefined && isLeaving(part.mark);
}

/** A controller that writes no ID on its Services may be so old that it releases any attached address, whoever made it. */
const mayMeetOldController = ({ finding: { part, unit }, reaching }: Opinion): boolean =>
  part.role === 'address' &&
  part !== unit.parts[0] &&
  reaching.some(
    ({ service, convention: { idAnnotation } }) => idAnnotation && !service?.annotations[idAnnotation],
  );

/** Only another Service's tag holds the controller off a load balancer. Its name does not. */
const hasNoTenants = ({ parts: [{ resource }], sharers }: Unit): boolean =>
  sharers?.every(({ text }) => !resource.tags?.includes(text)) ?? false;

/** It was made under this cluster's name, and now has another's name and backends. The controller leaves such a one. */
function isRenamedAway({ unit, placement }: GuardFinding, isLeaving: Leaving): boolean {
  const [{ mark }] = unit.parts;
  const cluster = unit.asOrphan?.madeIn;
  if (placement.elsewhere === undefined || !mark || cluster === undefined) return false;
  return !isLeaving(mark) && isLeaving({ ...mark, cluster });
}

function outcomeOf(
  opinion: Opinion,
  isLeaving: Leaving,
  earlier: readonly Item[],
): Pick<Item, 'outcome'> & Partial<Pick<Item, 'message'>> {
  const { finding, reaching } = opinion;
  const { verdict, users, placement, part, unit, claim } = finding;
  if (isOfServiceThatIsLeft(opinion)) return { outcome: 'remains', message: 'its Service is left' };
  if (verdict === 'owned') return { outcome: 'toRelease' };
  const goes = (user: Item['resource']): boolean =>
    earlier.some(({ resource, outcome }) => identity(resource) === identity(user) && outcome === 'toRelease');
  const { neededBy = [] } = part;
  if (unit.madeFor === 'cluster' && verdict === 'shared' && neededBy.length > 0 && neededBy.every(goes)) {
    return { outcome: 'toRelease', message: 'the whole cluster shares it, so it goes last' };
  }

  const judged = {
    ...finding,
    releasedByController: isAtRisk(opinion, isLeaving) ? ('WithService' as const) : undefined,
  };
  const isReleased = reaching.some(({ service, convention }) => {
    const wish = service && part.role === 'address' ? keepWishOf(service, convention) : 'None';
    return fateOf(judged, wish).outcome === 'released';
  });
  if (isReleased) return { outcome: 'leftToController' };

  const isOthers = {
    kept: true,
    borrowed: claim.pooled === undefined || part.mark === undefined,
    foreign: placement.tie !== 'nodes',
    // This cluster's own Services die with it, and so does its use for what they all shared.
    shared:
      unit.madeFor === 'cluster'
        ? neededBy.length > 0
        : users.some(({ peer, isDoubtful }) => !peer && !isDoubtful),
    unproven:
      placement.elsewhere !== undefined || opinion.concerned.some((each) => isSparedByName(each, finding)),
    unknown: false,
  }[verdict];
  if (!isOthers) return { outcome: 'remains' };
  const mayBeTidied = opinion.concerned.some(
    ({ convention }) => unit.servesAll ?? convention.tidiesUp?.(part.resource),
  );
  const proviso = mayBeTidied ? { message: withProviso(finding.message) } : {};
  return { outcome: 'stays', ...proviso };
}
