/** What a convention makes of cloud resources. Nothing here depends on a Service, or on which command asks. */
import type { Backend, Resource } from '../clouds/cloud.js';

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
   */
  role: 'core' | 'address' | 'listener';
  mark?: Mark;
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
  /** Users that the controller's own rules imply. */
  usedBy?: readonly string[];
  /** The ID of a cluster that the controller itself marked it for. */
  markedForCluster?: string;
  /** What someone has added to it by hand. */
  addedTo?: string;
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
