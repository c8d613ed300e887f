import type { Convention, Finding, Inquiry, Subject } from '../conventions/convention.js';
import { memoryOf } from '../conventions/findings.js';
import { fullName, type Service } from '../kube/service.js';
import { unknown } from '../ownership/verdict.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { inOrderOf, type Look } from './gather.js';
import { peersOf, subjectOf, successorOf, type ClusterView } from './parties.js';
import type { Entry, LoadBalancerRecord, Status } from '../record/record.js';
import type { Settings } from './settings.js';

export interface Circumstances {
  record: LoadBalancerRecord;
  cluster: ClusterView;
  convention: Convention;
  clusterName: string;
  settings: Settings;
  now: number;
}

/** One look at the cloud, judged. */
export interface Survey extends Circumstances {
  service: Service | undefined;
  unreadable: string | undefined;
  findings: Finding[];
  /** The record's status with all that the look has taught it. Its phase and message are still the old ones. */
  learned: Status;
}

export function survey(circumstances: Circumstances, look: Look): Survey {
  const { record, cluster, convention, clusterName } = circumstances;
  const service = cluster.service(record.uid);
  const subject = subjectOf(record, service, clusterName);
  const status = { ...record.status, clusterNames: [...subject.clusterNames] };

  if ('unreadable' in look) {
    const resources = status.resources.map((entry) =>
      entry.gone ? entry : { ...entry, ...unknown(look.unreadable) },
    );
    return { ...circumstances, service, ...look, findings: [], learned: { ...status, resources } };
  }

  const inquiry = inquiryInto(subject, look, circumstances);
  const findings = convention
    .assess(inquiry)
    .filter((finding) => !isSuccessors(finding, inquiry))
    .map((finding) => (record.spec.teardown ? cededIfDue(finding) : finding));
  const proven = findings.filter(({ proof }) => proof).map(({ resource }) => resource);
  // Sharers are remembered to tell their stale tags, so what has no tags adds none, however many share it.
  const neighbours = findings.flatMap(({ resource }) =>
    resource.tags ? inquiry.peers.concernedWith(resource) : [],
  );
  // An admin's login for the wrong project can see the address too, and must not tie the record to that project.
  const inScope = look.found.filter(({ project }) => project === look.scope.project);
  // An address is found before the Service shows it, and may be gone again by the look after that.
  const provenEarlier = status.resources.filter(({ proof }) => proof);
  const addresses = [...inScope, ...provenEarlier].flatMap(({ address }) => address ?? []);
  const learned: Status = {
    ...status,
    scope: status.scope ?? (inScope.length > 0 ? look.scope : undefined),
    clusterNames: unique([
      ...status.clusterNames,
      ...proven.flatMap((resource) => convention.clusterNameOn(resource, subject) ?? []),
    ]),
    matchedAddresses: record.spec.addresses.filter(
      (address) => status.matchedAddresses.includes(address) || addresses.includes(address),
    ),
    sharers: unique([...status.sharers, ...neighbours.map(fullName)]).slice(-MOST_SHARERS),
    resources: entries(findings, record).sort(inOrderOf(convention)),
  };
  return { ...circumstances, service, unreadable: undefined, findings, learned };
}

/** A forgotten sharer's stale tag spares a load balancer, so the limit errs on the safe side. */
const MOST_SHARERS = 100;

function inquiryInto(
  subject: Subject,
  { scope, found }: Exclude<Look, { unreadable: string }>,
  { record, cluster, convention, settings, now }: Circumstances,
): Inquiry {
  const peers = peersOf(record.uid, cluster, convention, settings);
  const until = lifetimeEnd(record, settings.settle, now);
  const goneAt = Date.parse(record.spec.teardown?.goneAt ?? '');
  return {
    subject,
    found,
    now,
    peers,
    successor: successorOf(subject, peers, cluster),
    blindSpot:
      goneAt < cluster.watchingSince() ? { from: goneAt, until: cluster.watchingSince() } : undefined,
    claimant: {
      clusterId: settings.clusterId,
      project: scope.project,
      lifetime: { from: subject.createdAt, until },
    },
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

/** What is new since a namesake was created is the namesake's, and this Service's wishes do not reach it. */
function isSuccessors({ resource, evidence }: Finding, { subject, successor }: Inquiry): boolean {
  if (!successor || evidence.namedByUid || subject.resources.some(({ id }) => id === resource.id))
    return false;
  // The namesake may never look where only this Service pointed, so that takes a handover.
  if (subject.wishes.references.includes(resource.parent ?? '')) return false;
  return resource.createdAt !== undefined && resource.createdAt >= successor.createdAt;
}

function entries(findings: readonly Finding[], { spec, status }: LoadBalancerRecord): Entry[] {
  const isLeaving = spec.teardown !== undefined;
  const present = findings.map((finding) =>
    entryFor(
      finding,
      status.resources.find(({ id }) => id === finding.resource.id),
      isLeaving,
    ),
  );
  const absent = status.resources.filter(({ id }) => isLeaving && !present.some((entry) => entry.id === id));
  return [...present, ...absent.map((entry): Entry => ({ ...entry, gone: true }))];
}

function entryFor(finding: Finding, earlier: Entry | undefined, isLeaving: boolean): Entry {
  const { resource, evidence, verdict, reason, message, proof } = finding;

  // While someone has it, the entry keeps the state that the proof was about.
  const asProven = earlier?.proof && evidence.taken ? earlier : resource;
  return {
    kind: resource.kind,
    id: resource.id,
    name: resource.name || undefined,
    address: resource.address,
    verdict,
    reason,
    message,
    proof,
    description: (proof && asProven.description) || undefined,
    parent: asProven.parent,
    taken: evidence.taken,
    discredited: evidence.discredited,
    ...(isLeaving && { leftTo: evidence.leftTo, deletingSince: earlier?.deletingSince }),
  };
}

/**
 * A claim is given up for good once another record has taken it over, or if a user is out of Mooring's sight:
 * that user may ask to keep the address when it leaves, and nobody here would know. Nor is proof handed over without
 * the veto that it came with.
 */
function cededIfDue(finding: Finding): Finding {
  const { verdict, proof, users, resource, evidence } = finding;
  if (verdict !== 'shared' || !proof) return finding;
  const wouldLoseVeto = evidence.brought ?? (resource.parent ? undefined : evidence.finalStateMissedOf);
  const others = users.filter(
    ({ peer, attested }) =>
      (attested && (wouldLoseVeto !== undefined || !peer?.managed)) ||
      (peer && memoryOf(peer, resource)?.proof),
  );
  if (others.length === 0) return finding;
  const leftTo = listed(unique(others.map(({ label }) => label)));
  return { ...finding, proof: undefined, evidence: { ...evidence, leftTo } };
}
