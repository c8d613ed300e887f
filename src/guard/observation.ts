import { identity } from '../clouds/follow.js';
import { fullName, type Service } from '../kube/service.js';
import { TAKEN_OVER } from '../ownership/changes.js';
import { controllerRelease, leavingOf, type Leaving } from '../ownership/fate.js';
import { inOrderOf } from '../ownership/findings.js';
import { recordedIn } from '../ownership/references.js';
import { allNames } from '../ownership/unit.js';
import { unknown } from '../ownership/verdict.js';
import type { Entry, LoadBalancerRecord, Status } from '../record/record.js';
import { escaped, listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { clusterFactsOf, type CloudRead } from './gather.js';
import { inheritanceIn } from './inheritance.js';
import { judgeFor, type PassInput, type GuardFinding } from './judge.js';

/** One read of the cloud, judged. */
export interface Observation extends PassInput {
  service: Service | undefined;
  unreadable: string | undefined;
  findings: GuardFinding[];
  /** The record's status with all that the read has taught it. Its phase and message are still the old ones. */
  learned: Status;
}

/** A forgotten sharer's stale tag spares a load balancer, so the limit errs on the safe side. */
const MOST_SHARERS = 100;

export function observe(input: PassInput, read: CloudRead): Observation {
  const { record, cluster, convention } = input;
  const service = cluster.service(record.uid);
  const { names } = clusterFactsOf(input);
  const status = { ...record.status, clusterNames: unique([...names.former, ...allNames(names)]) };

  if ('unreadable' in read) {
    const resources = status.resources.map((entry) =>
      entry.gone ? entry : { ...entry, ...unknown(read.unreadable) },
    );
    return { ...input, service, ...read, findings: [], learned: { ...status, resources } };
  }

  const judged = judgeFor(input, read.found, read.scope.project);
  const findings = judged.findings.map((finding) => (record.spec.teardown ? cededIfDue(finding) : finding));
  // Sharers are remembered only to recognise their stale tags later. A resource with no tags needs none.
  const neighbours = findings
    .flatMap(({ resource }) => (resource.tags ? judged.references.referringTo(resource) : []))
    .filter(({ isOtherType, resources }) => !isOtherType || resources.length > 0);
  // An admin's login for the wrong project can see the address too, and must not tie the record to that project.
  const inScope = read.found.filter(({ project }) => project === read.scope.project);
  // An address is found before the Service shows it, and may be gone again by the read after that.
  const foundEarlier = status.resources.filter(
    ({ verdict }) => verdict !== 'foreign' && verdict !== 'unknown',
  );
  const provenEarlier = status.resources.filter(({ proof }) => proof);
  const addresses = [...inScope, ...foundEarlier, ...provenEarlier].flatMap(({ address }) => address ?? []);
  const isLeaving = leavingOf([{ uid: record.uid, ...record.spec.service }], allNames(names));
  const learned: Status = {
    ...status,
    scope: status.scope ?? (inScope.length > 0 ? read.scope : undefined),
    matchedAddresses: record.spec.addresses.filter(
      (address) => status.matchedAddresses.includes(address) || addresses.includes(address),
    ),
    inheritedFrom: inheritanceIn(findings, record),
    sharers: unique([...status.sharers, ...neighbours.map(fullName)]).slice(-MOST_SHARERS),
    resources: entries(findings, new Set(read.found.map(identity)), record, isLeaving).sort(
      inOrderOf(convention.kinds),
    ),
  };
  return { ...input, service, unreadable: undefined, findings, learned };
}

/** Only the cloud's own reply makes a resource gone. One that was read and not judged stays as it was recorded. */
function entries(
  findings: readonly GuardFinding[],
  present: Set<string>,
  record: LoadBalancerRecord,
  isLeaving: Leaving,
): Entry[] {
  const judged = findings.map((finding) => entryFor(finding, record, isLeaving));
  const others = record.status.resources.filter(({ id }) => !judged.some((entry) => entry.id === id));
  const absent = record.spec.teardown ? others.filter((entry) => !present.has(identity(entry))) : [];
  return [
    ...judged,
    ...others.filter((entry) => present.has(identity(entry))),
    ...absent.map((entry): Entry => ({ ...entry, gone: true })),
  ];
}

/** Anyone in the project can name a resource, and kubectl prints a record as it is. */
const stored = (text: string | undefined): string | undefined => (text ? escaped(text) : undefined);

function entryFor(finding: GuardFinding, { spec, status }: LoadBalancerRecord, isLeaving: Leaving): Entry {
  const { resource, part, evidence, claim, verdict, reason, message, proof } = finding;
  const earlier = status.resources.find(({ id }) => id === resource.id);
  const taken = evidence.wasOurs && evidence.elsewhere ? TAKEN_OVER + evidence.elsewhere : evidence.taken;

  // The entry keeps the name and description from before a hand edit. Otherwise the next pass would see no change.
  const asProven = earlier?.proof && taken ? earlier : resource;
  // For an address that no status has shown, having been on the Service's load balancer is what ties it to this cluster.
  const needsParent = proof && part.role === 'address' && !spec.addresses.includes(resource.address ?? '');
  return {
    kind: resource.kind,
    id: resource.id,
    name: stored(asProven.name),
    address: resource.address,
    verdict,
    reason,
    message: escaped(message),
    proof,
    description: proof && stored(asProven.description),
    parent: asProven.parent ?? (needsParent ? earlier?.parent : undefined),
    taken: stored(taken),
    discredited: claim.doubt?.reason === 'MarksDiscredited' ? stored(claim.doubt.message) : undefined,
    releasedByController: notableRelease(finding, isLeaving),
    ...(spec.teardown && { leftTo: claim.leftTo, deletingSince: earlier?.deletingSince }),
  };
}

/** Most records need no such note, and stay readable for an older Mooring without it. */
function notableRelease(finding: GuardFinding, isLeaving: Leaving): Entry['releasedByController'] {
  const { resource, part, verdict } = finding;
  const release = resource.address ? controllerRelease(finding, isLeaving) : undefined;
  if (verdict !== 'owned') return release;
  return part.role === 'address' && release !== 'WithService' ? 'Never' : undefined;
}

/**
 * A claim is given up for good once another record has taken it over, or if a user is out of Mooring's sight:
 * that user may ask to keep the address when it leaves, and nobody here would know. Nor is proof handed over without
 * the reason to spare that came with it.
 */
function cededIfDue(finding: GuardFinding): GuardFinding {
  const { verdict, proof, users, resource, evidence, claim } = finding;
  if ((verdict !== 'shared' && verdict !== 'kept') || !proof) return finding;
  const wouldLose =
    evidence.brought ?? evidence.taken ?? (resource.parent ? undefined : evidence.finalStateMissedOf);
  const others = users.filter(
    ({ peer, isConfirmed }) =>
      (isConfirmed && (wouldLose !== undefined || !peer?.isManaged)) || recordedIn(peer, resource)?.proof,
  );
  if (others.length === 0) return finding;
  return {
    ...finding,
    proof: undefined,
    claim: { ...claim, leftTo: listed(unique(others.map(({ label }) => label))) },
  };
}
