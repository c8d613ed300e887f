/** What a convention makes of cloud resources. Nothing here depends on a Service, or on which command asks. */
import type { Backend, Resource } from '../clouds/cloud.js';
import type { Named } from '../kube/service.js';

/** Whom the controller's name or description for a resource names. It is empty if the text names nobody. */
export interface Mark {
  cluster?: string;
  /** As `namespace/name`. */
  service?: string;
  /** What `uidName` gives for the Service. */
  uidName?: string;
}

/** One resource of a unit. Each text field is a phrase that completes a verdict's sentence. */
export interface Part {
  resource: Resource;
  /**
   * A reason to spare a `core` part spares the whole unit. An `address` can outlive the rest.
   * A `listener` is one Service's share of a load balancer, and can go before the rest.
   * A `support` stays with the load balancer that it serves, and can also stay without it.
   */
  role: 'core' | 'address' | 'listener' | 'support';
  mark?: Mark;
  /** Set where a name holds a hash of a Service's UID, which can be tested but not read. No other mark then proves it. */
  isNamedAfter?: (service: Named & { uid: string }) => boolean;
  /** The part of the same unit whose reasons to spare are its own too. */
  follows?: Resource;
  /** What must end before it is deleted. That is no reason to spare it. */
  waitsFor?: string;
  /** The cloud gives it no date, and its name was worked out whole, so its marks count at any age. */
  isAgeless?: boolean;
  /** Why the controller cannot have made it. */
  brought?: string;
  /** How someone has put it to another use. */
  taken?: string;
  /** Set if a controller that takes it over renames it: its name under a given cluster name. */
  nameUnder?: (cluster: string) => string;
  /** The cloud deletes it together with the unit's head. */
  isCascaded?: boolean;
  /** Set if the controller deletes it, whatever Mooring's verdict, once the Services with these marks are gone. */
  releasedAfter?: readonly Mark[];
  /** The controller deletes it for being on a load balancer, so any one of those Services is enough. */
  isTakenAlong?: boolean;
  /** What else than a Service a controller deletes it with: `an Ingress`. */
  goesWith?: string;
  /** Where Mooring's tags for it go, if it takes none itself. */
  tagBearer?: Resource;
  /** Set on an address whose port is no part of a unit. */
  attachedTo?: { port: string; isBound: boolean };
  /** Its address is a resource of its own, so a Service that refers to the address does not refer to this. */
  borrowsAddress?: boolean;
  /** It cannot go while one of these stays. */
  neededBy?: readonly Resource[];
  /** Set if a later Service of the same name relies on it: the UID names of those that have their own by now. */
  replacedFor?: readonly string[];
  /** Where a listener sends its traffic. */
  backends?: Backends;
}

/** `unread` until the members of its pools have been read. */
export type Backends = readonly Backend[] | 'unread';

/** Resources that stand or fall together, such as a load balancer with its port, listeners and address. */
export interface Unit {
  /** The head comes first. */
  parts: readonly [Part, ...Part[]];
  /** Set on every load balancer: what a delete of it takes too, but no record lists. */
  pools?: readonly Resource[];
  /** The marks of each Service that the controller has put on it, with their text. */
  sharers?: readonly (Mark & { text: string })[];
  /** Set if it was not made for one Service: Services are assigned to a `pool`, and all use what is the `cluster`'s. */
  madeFor?: 'pool' | 'cluster';
  /** Set on what is the `cluster`'s, if a Service need not have been seen to use it for the last of them to clean it up. */
  servesAll?: boolean;
  /** Users that the controller's own rules imply. */
  usedBy?: readonly string[];
  /** The ID of a cluster that the controller itself marked it for. */
  markedForCluster?: string;
  /** What someone has added to it by hand. */
  addedTo?: string;
  /** The cloud's own lock that someone has put on it. */
  protectedBy?: string;
  /** Set if a Service's wish to keep is for the whole unit: whether the controller obeys that wish too. */
  wishToKeep?: 'honoured' | 'ignored';
  /** Why its marks may be forged, which no earlier proof outweighs. */
  disputed?: string;
  /** What it passes its traffic on to. Whatever of that its Service neither made nor asked for was added to it. */
  forwardsTo?: readonly Resource[];
  /** Besides its pools, what `CloudReader.withBackends` has yet to be asked about. */
  unread?: readonly Resource[];
  /** Why the cloud will never delete it. */
  stranded?: string;
  /** Where its traffic goes. Absent if it is not of a kind that has any. */
  backends?: Backends;
  /** Resources outside it that are of no use without it, or that it is of no use without. */
  companions?: readonly Resource[];
  /** What matters only to a caller that has no record. */
  asOrphan?: OrphanHints;
}

export interface OrphanHints {
  /** Whom it was made for, if its marks name no Service. */
  owner?: string;
  /** Completes "it is an orphan: ...". */
  leak?: string;
  /** Why it cannot be proven, whatever its tags. */
  discredited?: string;
  /** Why it cannot be proven, unless its tags, its UID or its backends tie it to this cluster. */
  untied?: string;
  /** Why its marks may be another cluster's, so that it takes a tag or a reviewed plan. */
  ambiguous?: string;
  /** The cluster name under which it was made, where a takeover would leave that visible. */
  madeIn?: string;
  /** The cluster whose name is on it or on what it uses, where its own marks name none. */
  reliesOnCluster?: string;
  /** Why a cluster of its name may be running, for when it has no backends to show that. */
  signOfLife?: string;
  /** The cloud dates none of its parts, so its age is how long it has been seen as an orphan. */
  isUndated?: boolean;
  /** How long it must have been seen as an orphan. */
  idleFor?: number;
  /** Set on an address that is attached to nothing: what to do if its owner keeps allocating more. */
  runawayRemedy?: string;
}

/** The names by which the controller knows this cluster. They come from configuration, never from a resource. */
export interface ClusterNames {
  current: string | undefined;
  former: readonly string[];
  /** The cluster is being drained, so it has no further use for what all its Services share. */
  isEnding?: boolean;
}

export const allNames = ({ current, former }: ClusterNames): string[] => [
  ...(current ? [current] : []),
  ...former,
];

export const resourcesOf = ({ parts, pools = [] }: Unit): Resource[] => [
  ...parts.map(({ resource }) => resource),
  ...pools,
];

/** What takes a read of its own before the unit can be judged. */
export const awaitingBackends = ({ pools = [], unread = [] }: Unit): Resource[] => [...pools, ...unread];
