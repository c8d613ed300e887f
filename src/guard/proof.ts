/** The guard's claim on a resource: what its record remembers, or what the controller's marks prove afresh. */
import { fullName, uidName } from '../kube/service.js';
import type { Assessment } from '../ownership/evidence.js';
import { recordedIn, shows, type Peer, type References, type Subject } from '../ownership/references.js';
import { NO_PROOF, type Claim } from '../ownership/rules.js';
import type { Part, Unit } from '../ownership/unit.js';
import { discredited, type Reason, type RecordProof } from '../ownership/verdict.js';

/** What is left of the difference between two clocks once it has been measured, and the time that a call can take. */
export const CLOCK_MARGIN = 30_000;

/** Times are by the API server's clock. */
export interface Claimant {
  subject: Subject;
  references: References;
  clusterNames: readonly string[];
  /** What is created later than this is not the subject's. */
  lifetimeEnd: number;
  /** A later Service of the same name. */
  successor: Peer | undefined;
  /** A time after the subject left in which the guard was not watching, so that it may have missed a namesake. */
  blindSpot?: { from: number; until: number };
}

type GuardClaim = Claim<RecordProof>;
type Outcome = Pick<GuardClaim, 'proof' | 'doubt'>;

const UNTIED: Reason = {
  reason: 'AmbiguousClusterName',
  message:
    "other clusters may share this cluster's name, and neither the Service's status nor the Nodes tie it to this one",
};

const ANOTHER_UID = discredited(
  "its marks name this Service, but its name does not derive from this Service's UID",
);

export class Prover {
  private readonly heads = new Map<Unit, Assessment>();
  /** The cluster name on the load balancer that really serves the subject. */
  private readonly servedAs: string | undefined;

  /** `reliedOn` holds those of the cluster's common resources that the subject has been seen to use. */
  constructor(
    private readonly claimant: Claimant,
    assessments: readonly Assessment[],
    private readonly reliedOn: ReadonlySet<Part>,
  ) {
    for (const each of assessments) if (each.part === each.unit.parts[0]) this.heads.set(each.unit, each);
    const serving = [...this.heads.values()].find(
      ({ part, unit }) => part.nameUnder && this.namesSubject(part) && this.isShown(unit),
    );
    this.servedAs = serving?.part.mark?.cluster;
  }

  claimOn(assessed: Assessment): GuardClaim {
    const { subject, references } = this.claimant;
    const { part, unit } = assessed;
    const wholes = part.role === 'listener' ? [part] : [part, unit.parts[0]];
    const prover = wholes
      .flatMap(({ resource }) =>
        references.referringTo(resource).filter((peer) => recordedIn(peer, resource)?.proof),
      )
      .map(fullName);
    const claim = { leftTo: recordedIn(subject, part.resource)?.leftTo, provenBy: prover[0] };
    switch (unit.madeFor) {
      case 'pool':
        return { ...claim, ...this.claimOnPooled(assessed) };
      case 'cluster':
        return { ...claim, ...this.claimOnCommon(assessed) };
      case undefined:
        return { ...claim, ...this.proofOf(assessed) };
    }
  }

  private proofOf(assessed: Assessment): Outcome {
    const { subject, clusterNames } = this.claimant;
    const { part, unit } = assessed;
    const { mark, resource } = part;
    const head = this.heads.get(unit);
    const whole = head && head !== assessed && !this.isGuest(assessed) ? this.proofOf(head) : undefined;
    const isNamedByUid = mark?.uidName === uidName(subject) || part.isNamedAfter?.(subject);
    if (mark && isNamedByUid && (mark.service === undefined || this.namesSubject(part))) {
      return { proof: 'NamedByUID' };
    }
    // Nothing on a VIP port names a Service, so it has the same owner as its load balancer.
    if (whole && part.role === 'core' && part.isCascaded) return whole;

    const remembered = this.remembered(assessed);
    const isOldName =
      part.role === 'address' && mark?.cluster !== undefined && !clusterNames.includes(mark.cluster);
    if (isOldName && remembered !== 'InStatus') {
      // A rename leaves an address's description as it was. It takes more than the name to tell that from a takeover.
      const isServing = whole?.proof && shows(subject, resource) && !assessed.evidence.elsewhere;
      if (isServing && (remembered || (this.namesSubject(part) && !this.ageDoubt(assessed))))
        return { proof: 'InStatus' };
      return { doubt: whole?.doubt ?? NO_PROOF };
    }
    if (remembered && remembered !== 'ControllerMarks') return { proof: remembered };

    const namesUs = this.namesSubject(part) && clusterNames.includes(mark?.cluster ?? '') && !mark?.uidName;
    const why = namesUs ? this.discredit(assessed) : undefined;
    if (why) return { doubt: discredited(why) };
    if (whole?.doubt?.reason === 'MarksDiscredited') return whole;
    if (remembered) return { proof: remembered };
    if (!namesUs) return { doubt: NO_PROOF };
    if (part.isNamedAfter) return { doubt: ANOTHER_UID };
    const doubt =
      whole?.doubt ?? this.ageDoubt(assessed) ?? (this.isTied(assessed, whole) ? undefined : UNTIED);
    return doubt ? { doubt } : { proof: 'ControllerMarks' };
  }

  /** Earlier releases took a loose address's description alone for proof, which a namesake cluster writes too. */
  private remembered({ part: { resource, role }, unit }: Assessment): RecordProof | undefined {
    const { subject } = this.claimant;
    const { proof, parent } = recordedIn(subject, resource) ?? {};
    const wasNeverTied =
      role === 'address' && !unit.madeFor && parent === undefined && !shows(subject, resource);
    return proof === 'ControllerMarks' && wasNeverTied ? undefined : proof;
  }

  /** A listener on a load balancer that another Service or a person made stands on its own marks. */
  private isGuest({ part, unit }: Assessment): boolean {
    const [head] = unit.parts;
    const isOwnBalancer = this.namesSubject(head) || head.mark?.uidName === uidName(this.claimant.subject);
    return part.role === 'listener' && !isOwnBalancer;
  }

  /** Two clusters can share any name, so marks count only beside a fact that no other cluster's resource would show. */
  private isTied({ part, unit, placement, evidence }: Assessment, whole: Outcome | undefined): boolean {
    if (evidence.elsewhere) return false;
    if (whole?.proof || this.isShown(unit) || placement.tie === 'nodes') return true;
    const head = unit.parts[0].resource;
    const isOnPeers = this.claimant.references
      .referringTo(head)
      .some((peer) => recordedIn(peer, head)?.proof);
    if (part.role === 'listener' && isOnPeers) return true;
    // With no member and no public address it serves nobody, so the subnet is enough.
    const isEmpty = unit.backends?.length === 0 && unit.parts.every(({ role }) => role !== 'address');
    return part.role === 'core' && isEmpty && placement.tie === 'subnet';
  }

  private ageDoubt({ part, unit }: Assessment): Reason | undefined {
    const { subject, lifetimeEnd } = this.claimant;
    if (part.isAgeless) return undefined;
    // neutron-lbaas keeps no timestamps, but the port that it made at the same moment has one.
    const port = unit.parts.find(
      ({ role, isCascaded }) => part.role === 'core' && role === 'core' && isCascaded,
    );
    const createdAt = part.resource.createdAt ?? port?.resource.createdAt;
    if (createdAt === undefined) return { reason: 'NoCreationTime', message: 'its age is not known' };
    const isFromLifetime =
      createdAt >= subject.createdAt - CLOCK_MARGIN && createdAt <= lifetimeEnd + CLOCK_MARGIN;
    return isFromLifetime
      ? undefined
      : { reason: 'OutsideLifetime', message: "it was not created in the Service's lifetime" };
  }

  /** Why marks that name the subject do not count, nor any earlier proof that rested on them. */
  private discredit({ part, unit }: Assessment): string | undefined {
    const { subject, references, successor, blindSpot } = this.claimant;
    const { resource, mark, role } = part;
    if (role === 'address' ? shows(subject, resource) : this.isShown(unit)) return undefined;
    const recorded = recordedIn(subject, resource);
    if (recorded?.discredited) return recorded.discredited;
    // With --cluster-name set to a sibling cluster's, that cluster's resources would bear all the right marks.
    if (this.servedAs !== undefined && !this.claimant.clusterNames.includes(this.servedAs)) {
      return `it is marked for cluster ${mark?.cluster ?? ''}, but this Service is served under the name ${this.servedAs}`;
    }
    if (recorded?.proof) return undefined;

    const { createdAt = 0 } = resource;
    const isEarlierNamesakes = references
      .named(fullName(subject))
      .some((peer) => peer.uid !== successor?.uid && recordedIn(peer, resource));
    if (createdAt <= subject.createdAt && isEarlierNamesakes)
      return 'it was made for an earlier Service of this name';
    // A namesake that came and went unseen may have kept its address, which bears the same marks.
    const isFromBlindSpot =
      blindSpot && createdAt >= blindSpot.from - CLOCK_MARGIN && createdAt <= blindSpot.until + CLOCK_MARGIN;
    return role === 'address' && isFromBlindSpot
      ? 'it was made while Mooring was not watching, perhaps for a later Service of this name'
      : undefined;
  }

  /** An author can preset the annotation that names a pooled port, so only an address in the status proves anything. */
  private claimOnPooled(assessed: Assessment): GuardClaim {
    const { subject } = this.claimant;
    const { part, unit } = assessed;
    const hasServed = unit.parts.some(
      ({ resource }) =>
        shows(subject, resource) && (resource.createdAt ?? Infinity) <= (subject.leftAt ?? Infinity),
    );
    const proof = this.remembered(assessed) ?? (part.mark && hasServed ? 'ControllerMarks' : undefined);
    if (!proof) return { pooled: 'the controller did not make it for this Service' };
    const isReturned = subject.leftAt !== undefined && unit.parts[0].role === 'core';
    return { proof, pooled: isReturned ? "it is back in the controller's pool" : undefined };
  }

  /**
   * There is no proof while anyone else has a use for it. Two Services that leave together would each give up
   * their claim to the other; this way, whichever looks last cleans up.
   */
  private claimOnCommon({ part, users }: Assessment): GuardClaim {
    if (this.reliedOn.has(part)) return users.length > 0 ? {} : { proof: 'ControllerMarks' };
    return { doubt: discredited('it bears a former cluster ID, but this Service was never seen to use it') };
  }

  private namesSubject({ mark }: Part): boolean {
    return mark?.service === fullName(this.claimant.subject);
  }

  private isShown({ parts }: Unit): boolean {
    return parts.some(({ resource }) => shows(this.claimant.subject, resource));
  }
}
