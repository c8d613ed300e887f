/** The sweep's claim on a resource: this cluster's tag, or the controller's marks alone. It has no record to go by. */
import type { Assessment } from '../ownership/evidence.js';
import { handlesOf } from '../ownership/references.js';
import type { Claim } from '../ownership/rules.js';
import { clusterTag } from '../ownership/tags.js';
import { resourcesOf, type Part } from '../ownership/unit.js';
import { discredited, type SweepProof } from '../ownership/verdict.js';
import { fullName, type Service } from '../kube/service.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { recordKeys, type ClusterView } from '../record/references.js';
import { doubtAboutDeath, nameOn, whyNotDead, type Namesakes } from './life.js';
import type { NameDoubts } from './name-doubts.js';

export interface SweepFacts {
  cluster: ClusterView;
  clusterId: string;
  clusterNames: readonly string[];
  isClusterGone: boolean;
  nameDoubts: NameDoubts;
  /** Set for a gone cluster that is known by its name alone. */
  namesakes: Namesakes | undefined;
  /** This cluster's Services, of whatever type, and their UID names. */
  services: readonly Service[];
  uidNames: ReadonlySet<string>;
  /** A Service to which a pool's controller may be giving a port right now. */
  waitingService: string | undefined;
  /** What was an orphan when this run began. The run's own deletions must not undo what tied it to this cluster. */
  wasOrphan(part: Part): boolean;
}

export const isTagged = ({ resource, tagBearer = resource }: Part, clusterId: string): boolean =>
  tagBearer.tags?.includes(clusterTag(clusterId)) ?? false;

export const ownerOf = ({ part: { mark }, unit }: Assessment): string | undefined =>
  unit.asOrphan?.owner ?? mark?.service ?? mark?.uidName;

export function claimOn(assessed: Assessment, facts: SweepFacts): Claim<SweepProof> {
  const { namesakes } = facts;
  const why = namesakes
    ? (whyNotNamed(assessed, facts) ?? whyNotDead(assessed, namesakes, facts.wasOrphan(assessed.part)))
    : whyUnproven(assessed, facts);
  const proof = isTagged(assessed.part, facts.clusterId) ? 'ClusterTag' : 'MarksAlone';
  return {
    leftTo: recordThatLists(assessed, facts.cluster) ?? serviceThatNeeds(assessed.part, facts),
    // `whyPlanned` asks for a plan whenever there is such a user.
    isReviewed: true,
    ...(why === undefined ? { proof } : { doubt: discredited(why) }),
  };
}

/** The guard's reasons for finding that what bears a live Service's name is not that Service's. */
const NOT_ITS_OWN = ['OutsideLifetime', 'MarksDiscredited'];

/**
 * A record in teardown may have yet to find a late resource, so the name of its Service counts too.
 * A live Service speaks for itself, and its name must not shield what an earlier namesake left.
 */
function recordThatLists(assessed: Assessment, cluster: ClusterView): string | undefined {
  const recordsUnder = (key: string): LoadBalancerRecord[] =>
    cluster.find(key).flatMap((uid) => cluster.record(uid) ?? []);
  const keys = resourcesOf(assessed.unit).flatMap((each) => [...handlesOf(each), ...(each.tags ?? [])]);
  const isDisowned = ({ spec, status }: LoadBalancerRecord, key: string): boolean =>
    !spec.teardown && status.resources.some(({ id, reason }) => id === key && NOT_ITS_OWN.includes(reason));
  const [record] = [
    ...keys.flatMap((key) =>
      recordsUnder(key).filter((each) => recordKeys(each).includes(key) && !isDisowned(each, key)),
    ),
    ...recordsUnder(ownerOf(assessed) ?? '').filter(({ spec }) => spec.teardown),
  ];
  return record && `the record of ${fullName(record.spec.service)}`;
}

/** No index can lead from a hash to its Service, so each Service is tried. */
const namedAfter = ({ isNamedAfter }: Part, { services }: SweepFacts): Service | undefined =>
  isNamedAfter && services.find(isNamedAfter);

function serviceThatNeeds(part: Part, facts: SweepFacts): string | undefined {
  const service = namedAfter(part, facts);
  return service && (service.isLoadBalancer || service.finalizers.length > 0)
    ? `Service ${fullName(service)}`
    : undefined;
}

/** A Service's UID is its own, so a resource that is named after one needs no other tie. */
const bearsOurUid = ({ mark }: Part, { uidNames }: SweepFacts): boolean => uidNames.has(mark?.uidName ?? '');

function whyUnproven({ part, unit, placement }: Assessment, facts: SweepFacts): string | undefined {
  const { clusterId, clusterNames, waitingService } = facts;
  const [head] = unit.parts;
  const hints = unit.asOrphan ?? {};
  if (hints.discredited) return hints.discredited;
  if (unit.madeFor === 'pool' && head.role === 'core' && waitingService) {
    return `the controller may be giving it to Service ${waitingService}`;
  }

  // An address's own tag does not outweigh a doubt about the load balancer that it serves.
  const untagged = [head, part].filter((each) => !isTagged(each, clusterId));
  if (untagged.some(({ mark }) => !mark))
    return "it bears no marks of the controller's, and lacks this cluster's tag";
  const otherName = untagged
    .map(({ mark }) => mark?.cluster)
    .find((name) => name && !clusterNames.includes(name));
  if (otherName !== undefined) return `it is marked for the cluster name ${otherName}`;
  if (!part.mark && part !== head) return "it has this cluster's tag, but not the controller's marks";
  const isTied = placement.tie === 'nodes' || bearsOurUid(head, facts) || facts.wasOrphan(part);
  return untagged.length === 0 || isTied ? undefined : hints.untied;
}

/** A cluster that has no ID can claim only what bears its name. */
function whyNotNamed({ part, unit }: Assessment, facts: SweepFacts): string | undefined {
  const { discredited, untied } = unit.asOrphan ?? {};
  if (discredited) return discredited;
  const names = [unit.parts[0], part].map((each) => nameOn(each, unit));
  const otherName = names.find((name) => name !== undefined && !facts.clusterNames.includes(name));
  if (otherName !== undefined) return `it is marked for the cluster name ${otherName}`;
  if (part.mark && facts.wasOrphan(part)) return undefined;
  if (names.includes(undefined)) return 'its marks name no cluster';
  // What a whole cluster shares has no backends, so nothing answers a doubt about where its cluster is.
  return unit.madeFor === 'cluster' ? untied : undefined;
}

/** Why an orphan may be deleted only by a plan that a person has reviewed. */
export function whyPlanned(
  assessed: Assessment,
  all: readonly Assessment[],
  facts: SweepFacts,
): string | undefined {
  const otherUser = doubtAboutUsers(assessed, all, facts);
  if (!facts.namesakes) return otherUser ?? doubtAboutMaker(assessed, facts);
  return [otherUser ?? [], doubtAboutDeath(assessed, facts.namesakes)].flat().join('; ');
}

/** These doubts are about another user, so this cluster's tag does not settle them. */
function doubtAboutUsers(
  { part, unit, evidence, unclaimed }: Assessment,
  all: readonly Assessment[],
  { clusterNames }: SweepFacts,
): string | undefined {
  const [head] = unit.parts;
  const { madeIn } = unit.asOrphan ?? {};
  const [user] = evidence.maybeUsedBy ?? [];
  if (user !== undefined) return `${user} may still use it`;
  const [waiting] = all.flatMap(({ users }) => users.filter(({ isWaiting }) => isWaiting));
  if (waiting) return `${waiting.label} asks for its address`;
  if (unclaimed !== undefined) return `someone may have attached ${unclaimed} to it by hand`;
  const name = head.mark?.cluster;
  const otherName = [part.mark?.cluster, madeIn].find((each) => each && !clusterNames.includes(each));
  if (clusterNames.length > 0 && otherName) return `it is marked for the cluster name ${otherName}`;
  if (clusterNames.length === 0 && madeIn !== undefined && madeIn !== name) {
    return `it has been renamed from cluster ${madeIn}, and no --cluster-name says whose the new name is`;
  }
  return undefined;
}

function doubtAboutMaker({ part, unit, placement }: Assessment, facts: SweepFacts): string | undefined {
  const { clusterId, nameDoubts } = facts;
  const [head] = unit.parts;
  const { ambiguous } = unit.asOrphan ?? {};
  const name = head.mark?.cluster;
  if ([head, part].every((each) => isTagged(each, clusterId))) return undefined;
  if (facts.isClusterGone) return "the cluster's Services cannot be checked";
  if (bearsOurUid(head, facts)) return undefined;
  if (ambiguous !== undefined || name === undefined) return ambiguous;
  if (placement.tie === 'nodes' || isTagged(head, clusterId)) return nameDoubts.always;
  const untied =
    unit.pools && 'nothing but its name ties it to this cluster, and another cluster may have that name';
  return nameDoubts.always ?? nameDoubts.untied ?? untied;
}
