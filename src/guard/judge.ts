/** Judges those of the resources that were read which concern one Service. */
import type { Resource, Search } from '../clouds/cloud.js';
import { matches } from '../clouds/follow.js';
import { fullName, uidName } from '../kube/service.js';
import type { Assessment } from '../ownership/evidence.js';
import { leavingOf, type Leaving } from '../ownership/fate.js';
import { assessAll, inOrderOf, judgeAll, type Finding } from '../ownership/findings.js';
import { recordedIn, type Peer, type References, type Subject } from '../ownership/references.js';
import { allNames, type Part } from '../ownership/unit.js';
import type { RecordProof } from '../ownership/verdict.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { referencesIn, subjectOf } from '../record/references.js';
import { covers } from '../kube/policy.js';
import { clusterFactsOf, type Target, type WatchedCluster } from './gather.js';
import { CLOCK_MARGIN, Prover, type Claimant } from './proof.js';
import type { Settings } from './settings.js';

export type GuardFinding = Finding<RecordProof>;

export interface PassInput extends Target {
  settings: Settings;
  now: number;
}

export function judgeFor(
  input: PassInput,
  found: readonly Resource[],
  project: string,
): { findings: GuardFinding[]; references: References } {
  const { convention, cluster, settings } = input;
  const facts = clusterFactsOf(input);
  const claimant = claimantOf(input, allNames(facts.names));
  const { subject, references } = claimant;
  const { clusterId } = settings;

  const assessments = assessAll(convention.read(found, facts), {
    ...claimant,
    clusterId,
    resources: found,
    nodes: cluster.nodes(),
    honoursKeep: convention.keepAnnotation !== undefined,
    rewritesDescriptions: convention.rewritesDescriptions,
  });
  const reliedOn = commonPartsUsed(assessments, subject, convention.kinds);
  const searches = convention.searches(subject, facts.names, found);
  const namesSubject = leavingOf([subject], claimant.clusterNames);
  const own = assessments.filter(
    (each) => reliedOn.has(each.part) || concerns(each, claimant, searches, namesSubject),
  );
  const prover = new Prover(claimant, assessments, reliedOn);
  const findings = judgeAll(own, (each) => prover.claimOn(each), {
    clusterId,
    project,
    kinds: convention.kinds,
  });
  return { findings: findings.filter((finding) => !isSuccessors(finding, claimant)), references };
}

function claimantOf(
  { record, cluster, convention, settings, now }: PassInput,
  clusterNames: string[],
): Claimant {
  const service = cluster.service(record.uid);
  const subject = {
    ...subjectOf(record, service),
    isWishObeyed: service && convention.obeysWishOf?.(service),
  };
  const references = referencesIn({
    cluster,
    convention,
    except: record.uid,
    isManaged: (other) => covers(settings, other) && convention.handles(other),
  });
  const offset = cluster.clockOffset();
  const [goneAt, watchingSince] = [Date.parse(record.spec.teardown?.goneAt ?? ''), cluster.watchingSince()];
  return {
    subject: { ...subject, leftAt: subject.leftAt === undefined ? undefined : subject.leftAt + offset },
    references,
    clusterNames,
    lifetimeEnd: lifetimeEnd(record, settings.settle, now) + offset,
    successor: successorOf(subject, references, cluster),
    blindSpot: goneAt < watchingSince ? { from: goneAt + offset, until: watchingSince + offset } : undefined,
  };
}

/** Bounded even for a record that is stuck, or it would claim whatever a later Service of its name left. */
function lifetimeEnd({ spec, status }: LoadBalancerRecord, settle: number, now: number): number {
  const since = Date.parse(status.since);
  // A record turns Unverified when its settle time ends.
  const byPhase = { Active: now, Deleting: now, Settling: since + settle, Unverified: since }[status.phase];
  const goneAt = spec.teardown?.goneAt;
  return goneAt === undefined ? byPhase : Math.min(byPhase, Date.parse(goneAt) + settle);
}

/** The latest Service of the same name, if it came after the subject. */
function successorOf(subject: Subject, references: References, cluster: WatchedCluster): Peer | undefined {
  if (cluster.service(subject.uid)) return undefined;
  const namesakes = references.named(fullName(subject));
  return (
    namesakes.find(({ uid }) => cluster.service(uid)) ??
    namesakes
      .filter(({ createdAt }) => createdAt > subject.createdAt)
      .sort((a, b) => b.createdAt - a.createdAt)[0]
  );
}

/** The rest was read only as evidence, such as a sharer's listener or the load balancer that an address was moved to. */
function concerns(
  { part, unit }: Assessment,
  { subject, clusterNames }: Claimant,
  searches: readonly Search[],
  namesSubject: Leaving,
): boolean {
  const { resource, mark } = part;
  const isSought = (each: Resource): boolean => searches.some((search) => matches(each, search));
  if (recordedIn(subject, resource)) return true;
  // Where someone has changed the marks, they give no claim. The controller may delete it with the subject all the same.
  const goesWithSubject = part.releasedAfter?.some(namesSubject) ?? false;
  const isUnclaimable = (part.brought ?? unit.disputed) !== undefined && unit.parts.length === 1;
  if (goesWithSubject && (isUnclaimable || part.isTakenAlong)) return true;
  if (unit.madeFor === 'cluster') {
    const isNew = (resource.createdAt ?? 0) >= subject.createdAt - CLOCK_MARGIN;
    return isSought(resource) && isNew && part.neededBy?.length === 0;
  }
  if (isSought(resource)) return true;
  if (unit.madeFor === 'pool')
    return unit.parts.some((each) => isSought(each.resource) || recordedIn(subject, each.resource));

  const head = unit.parts[0].resource;
  const isOthersListener =
    part.role === 'listener' &&
    !goesWithSubject &&
    !(mark?.service === fullName(subject) && clusterNames.includes(mark.cluster ?? ''));
  return !isOthersListener && (isSought(head) || recordedIn(subject, head) !== undefined);
}

/** What the whole cluster shares, and the subject's own resources rely on or have been seen to. */
function commonPartsUsed(
  assessments: readonly Assessment[],
  subject: Subject,
  kinds: readonly string[],
): Set<Part> {
  const order = inOrderOf(kinds);
  const users = new Set<Resource>();
  const used = new Set<Part>();
  for (const { part, unit } of assessments.toSorted((a, b) => order(a.part.resource, b.part.resource))) {
    const recorded = recordedIn(subject, part.resource);
    const isUsed =
      unit.madeFor === 'cluster' &&
      (unit.servesAll === true ||
        (recorded && !recorded.discredited) ||
        part.neededBy?.some((user) => users.has(user)));
    if (isUsed) used.add(part);
    if (isUsed || part.mark?.uidName === uidName(subject)) users.add(part.resource);
  }
  return used;
}

/** What is new since a namesake was created is the namesake's, and this Service's wishes do not reach it. */
function isSuccessors({ resource, proof }: GuardFinding, { subject, successor }: Claimant): boolean {
  if (!successor || proof === 'NamedByUID' || recordedIn(subject, resource)) return false;
  // The namesake's guard may never find what only this Service pointed at, so such a resource is handed over.
  if (subject.wishes.references.includes(resource.parent ?? '')) return false;
  return resource.createdAt !== undefined && resource.createdAt >= successor.createdAt;
}
