export const KEEP_TAG = 'mooring-keep';

/** These two store a record's reason to spare a resource in the cloud, where it outlasts the record. */
export const PINNED_TAG = 'mooring-pinned';
export const TAKEN_TAG = 'mooring-taken';

const CLUSTER_PREFIX = 'mooring-cluster-';
export const SERVICE_PREFIX = 'mooring-svc-';
const WISH_PREFIX = `${KEEP_TAG}-for-`;
const PORT_PREFIX = 'mooring-on-';

export const clusterTag = (clusterId: string): string => CLUSTER_PREFIX + clusterId;

export const isServiceTag = (tag: string): boolean => /^mooring-svc-[a-z0-9]{20}$/.test(tag);

/** People type this tag, so case and stray spaces are forgiven. */
export const hasKeepTag = (tags: readonly string[]): boolean =>
  tags.some((tag) => tag.trim().toLowerCase() === KEEP_TAG);

export const taggedClusters = (tags: readonly string[]): string[] =>
  tags.filter((tag) => tag.startsWith(CLUSTER_PREFIX)).map((tag) => tag.slice(CLUSTER_PREFIX.length));

/** A live Service's wish to keep. It differs from the tag that people set, so that withdrawing it removes no other. */
export const wishTag = (serviceTag: string): string => serviceTag.replace(SERVICE_PREFIX, WISH_PREFIX);

export const isWishTag = (tag: string): boolean => tag.startsWith(WISH_PREFIX);

/** Says on which of the user's ports an address was proven, so that a sweep can tell whether it has moved since. */
export const portTag = (portId: string): string => PORT_PREFIX + portId;

export const isPortTag = (tag: string): boolean => tag.startsWith(PORT_PREFIX);

/** This cluster's tag, or one that stores a reason to spare. The tag that people set is not among them. */
export const isMooringsTag = (tag: string, clusterId: string): boolean =>
  [clusterTag(clusterId), PINNED_TAG, TAKEN_TAG].includes(tag) || isWishTag(tag);
