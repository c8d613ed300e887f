/** Who uses a resource, and whose wishes bear on it. */
import { fullName, uidName } from '../kube/service.js';
import {
  handlesOf,
  recordedIn,
  shows,
  type KnownService,
  type Peer,
  type References,
  type Subject,
} from './references.js';
import type { Mark, Part, Unit } from './unit.js';

export interface User {
  label: string;
  /** Absent for a user that is no Service of this cluster. */
  peer?: Peer;
  /** The controller confirms the use. Otherwise there is only its author's word for it. */
  isConfirmed: boolean;
  /** Only its name is on the resource, and it may be gone or served by another. */
  isDoubtful?: boolean;
  /** It asks for this address, and waits for whatever holds the address to give it up. */
  isWaiting?: boolean;
}

export interface Askers {
  references: References;
  /** The Service on whose behalf the question is asked. It is not among the users. */
  subject?: Subject;
  clusterNames: readonly string[];
}

const userOf = (peer: Peer, how: Partial<User> = {}): User => ({
  label: fullName(peer),
  peer,
  isConfirmed: true,
  ...how,
});

const asReferredTo = ({ resource, borrowsAddress }: Part): Part['resource'] =>
  borrowsAddress ? { ...resource, address: undefined } : resource;

/** Those that refer to the resource by its ID or its address. */
export function usersByReference(part: Part, { references }: Askers): User[] {
  const resource = asReferredTo(part);
  const isIn = (texts: readonly string[]): boolean =>
    handlesOf(resource).some((handle) => texts.includes(handle));
  const isAddress = part.role === 'address';
  const services = references.referringTo(resource).flatMap((peer): User | [] => {
    if (peer.isServed && recordedIn(peer, resource)?.proof) return userOf(peer);
    // Anyone can have the same private address on another subnet, so only a public one confirms a use.
    if (peer.isServed && isIn(peer.addresses)) return userOf(peer, { isConfirmed: isAddress });
    if (isIn(peer.externalIPs)) return userOf(peer, { isConfirmed: false });
    if (!peer.isServed || !isIn(peer.mentions)) return [];
    return userOf(peer, { isConfirmed: false, isWaiting: isAddress && isIn(peer.wishes.pinnedAddresses) });
  });
  return [
    ...services,
    ...references.objectsMentioning(resource).map((label) => ({ label, isConfirmed: false })),
  ];
}

/** A change of type leaves a Service's annotations behind. Those of a known former sharer mean nothing. */
export function otherTypeMentioning(part: Part, { references, subject }: Askers): string | undefined {
  const resource = asReferredTo(part);
  return references
    .referringTo(resource)
    .filter(
      ({ isOtherType, mentions }) =>
        isOtherType && handlesOf(resource).some((each) => mentions.includes(each)),
    )
    .map(fullName)
    .find((name) => !subject?.sharers.includes(name));
}

/** The Service that the part's mark names. The controller finds resources by name, so a later namesake adopts them. */
export function usersByMark(part: Part, unit: Unit, askers: Askers): User[] {
  const { mark = {}, role, replacedFor } = part;
  const byUid = askers.references.named(mark.uidName ?? '').filter(({ isServed }) => isServed);
  if (mark.uidName !== undefined) {
    const relying = namesakes(mark, askers).filter((peer) => replacedFor?.includes(uidName(peer)) === false);
    return [...byUid, ...relying].map((peer) => userOf(peer));
  }
  const isLoose = role === 'address' && unit.parts[0] === part;
  return namesakes(mark, askers).flatMap((peer) => {
    const hasAddress = peer.addresses.length > 0;
    // An address says nothing about a support, which the controller takes up again when it mends a load balancer.
    return hasAddress && isLoose ? [] : userOf(peer, { isDoubtful: hasAddress && role !== 'support' });
  });
}

/** One that came after the subject counts even while it leaves, since its own wishes then decide. */
function namesakes({ service = '', cluster }: Mark, { references, subject, clusterNames }: Askers): Peer[] {
  if (cluster !== undefined && clusterNames.length > 0 && !clusterNames.includes(cluster)) return [];
  const isSuccessor = (peer: Peer): boolean =>
    subject !== undefined && service === fullName(subject) && peer.createdAt > subject.createdAt;
  return references.named(service).filter((peer) => peer.isServed || isSuccessor(peer));
}

/** Each Service on a load balancer has its mark on it. One that is not known to be gone may live in another cluster. */
export function sharersOf({ parts: [head], sharers = [] }: Unit, askers: Askers): User[] {
  const { references, subject, clusterNames } = askers;
  const ownNames: readonly (string | undefined)[] =
    clusterNames.length > 0 ? clusterNames : [head.mark?.cluster];
  return sharers.flatMap(({ text, cluster, service }): User[] => {
    // The maker's mark is the load balancer's own name, which `usersByMark` has weighed.
    if (text === head.resource.name) return [];
    if (service === undefined || !ownNames.includes(cluster)) return [{ label: text, isConfirmed: true }];
    const known = references.named(service);
    const isKnown =
      known.length > 0 || (subject && [fullName(subject), ...subject.sharers].includes(service));
    if (!isKnown) return [{ label: text, isConfirmed: true, isDoubtful: true }];
    return known.filter(({ isServed }) => isServed).map((peer) => userOf(peer));
  });
}

/** The Services whose wishes bear on an address. Having merely pointed at it gives no say, or anyone could leak it. */
export function holdersOf({ resource, mark }: Part, { parts }: Unit, askers: Askers): KnownService[] {
  const { references, subject } = askers;
  // A sharer's status may show only a hostname. Then its listener, which alone has no address, shows that it had the address.
  const balancers = [parts[0].resource.id, ...(subject?.resources ?? []).map(({ id }) => id)];
  const hasShared = (peer: Peer): boolean =>
    recordedIn(peer, resource) !== undefined &&
    peer.resources.some(({ address, parent = '' }) => address === undefined && balancers.includes(parent));
  return [
    ...(subject ? [subject] : []),
    ...references
      .referringTo(resource)
      .filter((peer) => shows(peer, resource) || recordedIn(peer, resource)?.proof || hasShared(peer)),
    ...references.named(mark?.service ?? '').filter(({ isServed }) => isServed),
  ];
}
