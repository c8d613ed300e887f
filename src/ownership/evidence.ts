/** Gathers the reasons to spare each part of a unit. Every command gets its evidence from here. */
import { fullName } from '../kube/service.js';
import { unique } from '../support/values.js';
import { TAKEN_OVER, tagsOf, takenOf, type History } from './changes.js';
import type { Network, Placement } from './placement.js';
import { recordedIn, shows, type KnownService } from './references.js';
import type { Evidence } from './rules.js';
import { clusterTag, hasKeepTag, isServiceTag, PINNED_TAG, taggedClusters } from './tags.js';
import type { Backends, Part, Unit } from './unit.js';
import {
  holdersOf,
  otherTypeMentioning,
  sharersOf,
  usersByMark,
  usersByReference,
  type Askers,
  type User,
} from './users.js';

export interface Context extends Askers, History {
  clusterId: string;
  network: Network;
  /** A Service can ask the controller to keep its address. */
  honoursKeep: boolean;
}

/** One part, with all that is known of it before any command's proof is considered. */
export interface Assessment {
  part: Part;
  unit: Unit;
  placement: Placement;
  evidence: Evidence;
  users: readonly User[];
  /** For an address: the Services that ask to keep it, and the one that asked for it by number. */
  keepers: readonly KnownService[];
  pinnedBy?: string;
  /** An address on the unit that no Service here is known to have asked for. */
  unclaimed?: string;
}

type Signs = Omit<Evidence, 'project' | 'usedBy' | 'maybeUsedBy'> & { users: readonly User[] };

export function assess(unit: Unit, context: Context): Assessment[] {
  const [head] = unit.parts;
  const placement = placementOf(head, unit.backends, context);
  const own = unit.parts.map((part) => ({ part, signs: signsOf(part, unit, context) }));
  const whole = combined([
    ...own.map(({ part, signs }) => passedToUnit(part, signs)),
    signsOfUnit(unit, placement, context),
  ]);

  const unclaimed = unclaimedAddress(unit, context);
  return own.map(({ part, signs }) => {
    const isListener = part.role === 'listener';
    const placed = isListener ? placementOf(part, backendsBeside(part, unit), context) : placement;
    // Once its own pool is deleted, only the sharers' members are left. They must not make a proven listener theirs.
    const elsewhere = recordedIn(context.subject, part.resource)?.proof
      ? own[0]?.signs.elsewhere
      : whole.elsewhere;
    const inherited = isListener
      ? [signsIn(placed), passedToListener(part, unit, { ...whole, elsewhere })]
      : [followed(part, own), whole];
    const {
      keepers = [],
      pinnedBy,
      ...wished
    } = part.role === 'address' ? wishesFor(part, unit, context) : {};
    const brought = head.brought && !isListener && part !== head && !whole.taken;
    const { users, ...rest } = combined([
      wished,
      signs,
      ...inherited,
      brought ? { brought: 'it is on a load balancer that the controller did not make' } : {},
    ]);
    const evidence = { ...rest, ...labelsOf(users), project: part.resource.project };
    return { part, unit, placement: placed, evidence, users, keepers, pinnedBy, unclaimed };
  });
}

function followed({ follows }: Part, own: readonly { part: Part; signs: Signs }[]): Partial<Signs> {
  const leader = follows && own.find(({ part }) => part.resource === follows);
  return leader ? { ...leader.signs, wasOurs: undefined } : {};
}

/** A takeover is remembered, because once the Nodes are gone, as when a cluster is torn down, they cannot show it. */
function placementOf({ resource }: Part, backends: Backends | undefined, context: Context): Placement {
  const placement = context.network.placementOf(backends, resource);
  const { taken = '' } = recordedIn(context.subject, resource) ?? {};
  const isRemembered = backends && placement.tie !== 'nodes' && taken.startsWith(TAKEN_OVER);
  return isRemembered ? { elsewhere: taken.slice(TAKEN_OVER.length), ...placement } : placement;
}

/** The backends of all the listeners that one Service has on the load balancer. */
function backendsBeside({ mark }: Part, { parts }: Unit): Backends {
  const all = parts
    .filter((each) => each.mark?.service === mark?.service && each.mark?.cluster === mark?.cluster)
    .map(({ backends = [] }) => backends);
  return all.includes('unread') ? 'unread' : all.flatMap((each) => (each === 'unread' ? [] : each));
}

const signsIn = ({ elsewhere, addedTo, unchecked }: Placement): Partial<Signs> => ({
  elsewhere,
  addedTo,
  unchecked,
});

export function labelsOf(users: readonly User[]): Pick<Evidence, 'usedBy' | 'maybeUsedBy'> {
  const usedBy = unique(users.filter(({ isDoubtful }) => !isDoubtful).map(({ label }) => label));
  const others = users.map(({ label }) => label).filter((label) => !usedBy.includes(label));
  return { usedBy, maybeUsedBy: unique(others) };
}

/** Lists add up. Of the rest, the first that is set counts. */
function combined(all: readonly Partial<Signs>[]): Signs {
  const first: Record<string, unknown> = {};
  for (const signs of all) for (const [key, value] of Object.entries(signs)) if (value) first[key] ??= value;
  return Object.assign(first, {
    tags: unique(all.flatMap(({ tags = [] }) => tags)),
    users: all.flatMap(({ users = [] }) => users),
  });
}

function signsOf(part: Part, unit: Unit, context: Context): Signs {
  const { subject, clusterNames, clusterId } = context;
  const { resource, mark, nameUnder } = part;
  const isProven = recordedIn(subject, resource)?.proof !== undefined;
  const isForOtherCluster =
    nameUnder &&
    mark?.cluster !== undefined &&
    clusterNames.length > 0 &&
    !clusterNames.includes(mark.cluster);
  const tags = tagsOf(part, subject);
  return {
    tags,
    wasOurs: isProven || tags.includes(clusterTag(clusterId)),
    elsewhere: isForOtherCluster
      ? `it is named for cluster ${mark.cluster ?? ''}, which is in neither --cluster-name nor --former-cluster-names`
      : undefined,
    users: [...usersByReference(part, context), ...usersByMark(part, unit, context)],
    mentionedBy: otherTypeMentioning(part, context),
    brought: isProven && !mark ? undefined : (part.brought ?? broughtBack(part, context)),
    taken:
      takenOf(part, part === unit.parts[0], context) ??
      movedToUnit(part, unit, context) ??
      noteIn(part, unit, context),
  };
}

/** A Service that names one of its own parts as brought means to look after that part itself. */
const broughtBack = ({ role, resource }: Part, { subject }: Context): string | undefined =>
  role === 'support' &&
  [resource.id, ...(resource.aliases ?? [])].some((each) => subject?.wishes.references.includes(each))
    ? 'its Service names it as one that it brought'
    : undefined;

/** What a sign on one part means for the others. */
function passedToUnit({ role, isCascaded }: Part, signs: Signs): Partial<Signs> {
  const { tags, users, mentionedBy, taken, wasOurs } = signs;
  switch (role) {
    case 'core':
      return { ...signs, brought: undefined };
    case 'listener':
      return isCascaded ? { tags, taken } : {};
    case 'support':
      return { tags };
    case 'address':
      // A Service that only waits for the address needs the load balancer to go.
      return {
        tags: taggedClusters(tags).map(clusterTag),
        users: users.filter(({ isWaiting, isDoubtful }) => !isWaiting && !isDoubtful),
        mentionedBy,
        wasOurs,
      };
  }
}

/** A Service's listener goes with the Service, whoever else uses the load balancer and whoever made it. */
function passedToListener({ mark }: Part, { parts: [head], addedTo }: Unit, whole: Signs): Partial<Signs> {
  // A load balancer that was renamed by hand can seem to be another Service's.
  const isGuest = head.mark?.service !== undefined && head.mark.service !== mark?.service && !head.taken;
  if (isGuest || (head.brought && !whole.taken))
    return { tags: whole.tags.filter((tag) => hasKeepTag([tag])) };
  // The members of the other listeners are their own Services' business.
  return { ...whole, users: [], mentionedBy: undefined, addedTo };
}

function signsOfUnit(unit: Unit, placement: Placement, context: Context): Partial<Signs> {
  const { parts, pools = [], usedBy = [], markedForCluster, stranded, addedTo, protectedBy, disputed } = unit;
  const recorded = recordedIn(context.subject, parts[0].resource);
  const unclaimed = unclaimedAddress(unit, context);
  return {
    ...signsIn(placement),
    tags: pools.flatMap(({ tags = [] }) => tags),
    users: [...sharersOf(unit, context), ...usedBy.map((label) => ({ label, isConfirmed: true }))],
    taken: recorded?.proof && unclaimed ? `${unclaimed} was attached to it by hand` : undefined,
    addedTo: addedTo ?? placement.addedTo ?? unaskedTarget(unit, context),
    keptBy: unit.wishToKeep && wishesFor(parts[0], unit, context).keptBy,
    isWishObeyed: isWishObeyed(unit, context),
    markedForCluster,
    stranded,
    protectedBy,
    disputed,
  };
}

/** The controller asks only the Service that the mark names, and remembers no earlier one's wish. */
function isWishObeyed(unit: Unit, context: Context): boolean {
  const [head] = unit.parts;
  return (
    unit.wishToKeep === 'honoured' &&
    holdersOf(head, unit, context).some(
      (holder) => holder.isWishObeyed && fullName(holder) === head.mark?.service,
    )
  );
}

/** A namesake in another cluster leaves the same marks, but not a name that derives from this Service's UID. */
function unaskedTarget({ parts, forwardsTo = [] }: Unit, { subject }: Context): string | undefined {
  const [head] = parts;
  const isOwnByUid =
    subject !== undefined &&
    (recordedIn(subject, head.resource)?.proof === 'NamedByUID' || head.isNamedAfter?.(subject) === true);
  const target = forwardsTo.find((resource) => {
    const part = parts.find((each) => each.resource === resource);
    if (!subject) return !part;
    if (subject.wishes.references.includes(resource.id) || recordedIn(subject, resource)?.proof) return false;
    return !part || (isOwnByUid && part.isNamedAfter?.(subject) === false);
  });
  return (
    target && `it forwards to ${target.kind} ${target.name}, which its Service neither made nor asked for`
  );
}

/** An address that has left the port where it was proven is still the Service's only on another of its own. */
function movedToUnit(
  { resource, role }: Part,
  { parts: [head] }: Unit,
  { subject }: Context,
): string | undefined {
  const recorded = recordedIn(subject, resource);
  if (role !== 'address' || head.resource === resource || !recorded?.proof) return undefined;
  const isStillOurs =
    (recorded.parent === resource.parent && !recorded.taken) || recordedIn(subject, head.resource)?.proof;
  return isStillOurs ? undefined : 'it is on another load balancer';
}

/** Nobody reaches a load balancer through an address that no Service has shown, but the person who attached it. */
function unclaimedAddress({ parts, sharers = [] }: Unit, context: Context): string | undefined {
  const { references, subject } = context;
  const services = [parts[0].mark, ...sharers].flatMap((mark) => mark?.service ?? []);
  return parts.slice(1).find(({ role, brought, mark, resource }) => {
    const { tags = [], address = '' } = resource;
    if (role !== 'address' || recordedIn(subject, resource)?.proof) return false;
    const isAnothers = mark?.service !== undefined && services.length > 0 && !services.includes(mark.service);
    const isVouchedFor = tags.some(
      (tag) => tag === PINNED_TAG || (isServiceTag(tag) && parts[0].tagBearer?.tags?.includes(tag)),
    );
    if (!brought && (!isAnothers || isVouchedFor)) return false;
    return ![subject, ...references.referringTo(resource)].some(
      (service) => shows(service, resource) || service?.wishes.pinnedAddresses.includes(address),
    );
  })?.resource.address;
}

/** The cluster's name ends a description, so words that someone has appended read as part of that name. */
function noteIn(part: Part, unit: Unit, { clusterNames }: Context): string | undefined {
  const name = (part === unit.parts[0] ? unit.asOrphan?.madeIn : undefined) ?? part.mark?.cluster ?? '';
  return /\s/.test(name) && !clusterNames.includes(name) ? 'it has a new description' : undefined;
}

type Wished = Partial<Signs & Pick<Assessment, 'keepers' | 'pinnedBy'>>;

function wishesFor(part: Part, unit: Unit, context: Context): Wished {
  const { address = '', tags } = part.resource;
  const holders = holdersOf(part, unit, context);
  const keepers = holders.filter(({ wishes }) => wishes.keepAddress);
  // A Service that is still served is a user, and its own record will know of its pin.
  const [pinnedBy] = holders
    .filter((holder) => holder === context.subject || !holder.isServed)
    .filter(({ wishes }) => wishes.pinnedAddresses.includes(address))
    .map(fullName);
  const pinner = pinnedBy
    ? `Service ${pinnedBy}`
    : tags?.includes(PINNED_TAG) && `it is tagged ${PINNED_TAG}: a Service`;
  return {
    keepers,
    pinnedBy,
    keptBy: keepers.map(fullName)[0],
    brought: pinner ? `${pinner} asked for it by spec.loadBalancerIP` : undefined,
    finalStateMissedOf: holders
      .filter(({ finalStateMissed }) => context.honoursKeep && finalStateMissed)
      .map(fullName)[0],
  };
}
