import { hasKeepTag, isWishTag, KEEP_TAG, taggedClusters } from './tags.js';
import type { Proof, Reason, Ruling, Verdict } from './verdict.js';

/**
 * The reasons to spare one resource. They follow from the cloud and the cluster alone, and so are the same for every
 * command. Each text field is a phrase that completes the verdict's sentence.
 */
export interface Evidence {
  project: string;
  /** Its own tags, and those of whatever it stands or falls with. */
  tags: readonly string[];
  /** The Service whose annotation asks to keep it. */
  keptBy?: string;
  /** The controller, too, will leave it for that wish. */
  isWishObeyed?: boolean;
  protectedBy?: string;
  /** A cluster that the controller itself marked it for. */
  markedForCluster?: string;
  /** Its name or its backends say that another cluster is served by it. */
  elsewhere?: string;
  /** A record's proof or this cluster's tag says that it was once this cluster's. */
  wasOurs?: boolean;
  usedBy: readonly string[];
  /** Services that its marks name, and that are neither known to use it nor known not to. */
  maybeUsedBy?: readonly string[];
  brought?: string;
  /** How it has been renamed or moved. */
  taken?: string;
  addedTo?: string;
  /** A Service of another type than LoadBalancer that has its ID or address in an annotation. */
  mentionedBy?: string;
  /** A Service that used this address vanished unseen, and may have asked to keep it. */
  finalStateMissedOf?: string;
  disputed?: string;
  stranded?: string;
  /** Why a check could not be made. */
  unchecked?: string;
}

/** What one command has to say for deleting a resource. This is all in which commands differ. */
export interface Claim<Kind extends Proof = Proof> {
  proof?: Kind;
  /** Why there is no proof. */
  doubt?: Reason;
  /** Who looks after it instead. */
  leftTo?: string;
  /** Another Service whose record has proof of it. */
  provenBy?: string;
  /** Why it is the controller's business, and not this command's. */
  pooled?: string;
  /** A person reviews it before it is deleted, and can tell whether those in `maybeUsedBy` use it. */
  isReviewed?: boolean;
}

export interface Cluster {
  clusterId: string;
  project: string;
}

type Facts = Evidence & Claim & { own: Cluster };

/** Applies when `finds` gives a sentence. */
interface Rule {
  verdict: Verdict;
  reason: string;
  finds(facts: Facts): string | false | undefined;
}

const rule = (verdict: Verdict, reason: string, finds: Rule['finds']): Rule => ({ verdict, reason, finds });

/** The first match wins. A resource is owned only if none matches. */
const REASONS_TO_SPARE: readonly Rule[] = [
  rule('kept', 'KeepTag', ({ tags }) => hasKeepTag(tags) && `tagged ${KEEP_TAG}`),
  rule('kept', 'Protected', ({ protectedBy }) => protectedBy && `it is under ${protectedBy}`),
  rule('kept', 'KeepAnnotation', ({ keptBy }) => keptBy && `Service ${keptBy} asked to keep it`),
  rule('kept', 'KeepTag', ({ tags }) => {
    const wish = tags.find(isWishTag);
    return wish && `a Service asked to keep it, and it is tagged ${wish}`;
  }),

  rule(
    'foreign',
    'OtherProject',
    ({ project, own }) => project !== own.project && `it is in project ${project}`,
  ),
  rule('foreign', 'OtherCluster', (facts) => {
    const cluster = otherCluster(facts, facts.own);
    return cluster !== undefined && `it is tagged by cluster ${cluster}`;
  }),
  rule('foreign', 'TakenOver', ({ wasOurs, elsewhere }) => wasOurs && elsewhere),

  rule('shared', 'InUse', ({ usedBy, maybeUsedBy = [], isReviewed }) => {
    const users = isReviewed ? usedBy : [...usedBy, ...maybeUsedBy];
    return users.length > 0 && `used by ${users.join(', ')}`;
  }),
  rule('shared', 'LeftToOthers', ({ leftTo }) => leftTo && `left to ${leftTo}`),
  rule('shared', 'OtherRecord', ({ provenBy, proof }) => !proof && provenBy && `it belongs to ${provenBy}`),

  rule('borrowed', 'Brought', ({ brought }) => brought),
  rule('borrowed', 'Taken', ({ taken }) => taken && `someone has taken it: ${taken}`),
  rule('borrowed', 'Taken', ({ addedTo }) => addedTo && `someone has added to it: ${addedTo}`),
  rule('borrowed', 'Brought', ({ pooled }) => pooled),

  rule('unproven', 'MarksDiscredited', ({ elsewhere, disputed }) => elsewhere ?? disputed),
  rule(
    'unproven',
    'MarksDiscredited',
    ({ mentionedBy: service }) =>
      service && `it may be a leak: ${service} still mentions it, but is not of type LoadBalancer`,
  ),
  rule(
    'unproven',
    'FinalStateMissed',
    ({ finalStateMissedOf: service }) =>
      service && `Service ${service} vanished unseen, and may have asked to keep it`,
  ),
  rule('unproven', 'Stranded', ({ stranded }) => stranded),
  rule('unknown', 'Unchecked', ({ unchecked }) => unchecked),
];

const PROVEN: Record<Proof, string> = {
  NamedByUID: "named after the Service's UID",
  ControllerMarks: 'the controller made it for this Service',
  InStatus: "it is on the Service's load balancer, and in its status",
  HandedOver: 'handed over by an earlier user',
  ClusterTag: "it has this cluster's tag",
  MarksAlone: "it bears the controller's marks",
};

export const NO_PROOF: Reason = {
  reason: 'NoProof',
  message: "its marks do not name this Service under this cluster's name",
};

export interface Judgement<Kind extends Proof = Proof> extends Ruling {
  /** Set whenever the resource is provably the caller's, even if a rule spares it. */
  proof: Kind | undefined;
}

export function judge<Kind extends Proof>(
  evidence: Evidence,
  claim: Claim<Kind>,
  own: Cluster,
): Judgement<Kind> {
  const isOthers = evidence.project !== own.project || otherCluster(evidence, own) !== undefined;
  const proof = isOthers || claim.leftTo ? undefined : claim.proof;
  const facts = { ...evidence, ...claim, proof, own };
  for (const each of REASONS_TO_SPARE) {
    const message = each.finds(facts);
    if (message) return { verdict: each.verdict, reason: each.reason, message, proof };
  }
  return proof
    ? { verdict: 'owned', reason: proof, message: PROVEN[proof], proof }
    : { verdict: 'unproven', ...(claim.doubt ?? NO_PROOF), proof };
}

export const otherCluster = (
  { tags, markedForCluster }: Evidence,
  { clusterId }: Cluster,
): string | undefined =>
  [...taggedClusters(tags), markedForCluster].find((id) => id !== undefined && id !== clusterId);
