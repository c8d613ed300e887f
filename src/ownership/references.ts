/** Who in the cluster refers to what. */
import type { Resource } from '../clouds/cloud.js';
import type { Named } from '../kube/service.js';
import type { RecordProof } from './verdict.js';

/** What a Service's author asks for. A wish can spare a resource; it never proves ownership. */
export interface Wishes {
  keepAddress: boolean;
  pinnedAddresses: string[];
  /** The IDs or aliases of cloud resources that it points at. */
  references: string[];
}

/** What a record remembers of a resource. */
export interface Recorded {
  kind: string;
  id: string;
  address?: string;
  verdict: string;
  reason: string;
  proof?: RecordProof;
  /** These three are as they were when the proof was made. */
  name?: string;
  description?: string;
  parent?: string;
  taken?: string;
  leftTo?: string;
  discredited?: string;
}

/** A Service, present or past, as the Service and its record together show it. */
export interface KnownService extends Named {
  uid: string;
  createdAt: number;
  /** Its load balancer is in service: it wants one, or no record looks after its teardown. */
  isServed: boolean;
  /** Seen in its status. */
  addresses: readonly string[];
  wishes: Wishes;
  /** It exists, and asks to keep its load balancer in the very words that the controller obeys. */
  isWishObeyed?: boolean;
  finalStateMissed: boolean;
  resources: readonly Recorded[];
}

/** The Service on whose behalf the guard asks. */
export interface Subject extends KnownService {
  /** Its `mooring-svc-` tag. */
  tag: string;
  /** When its teardown began. */
  leftAt: number | undefined;
  /** Its status addresses that no resource has yet been found with. The others may be someone else's by now. */
  unmatchedAddresses: readonly string[];
  /** Other Services of this cluster, as `namespace/name`, that have had to do with its resources. */
  sharers: readonly string[];
}

/** Any other Service of this cluster. */
export interface Peer extends KnownService {
  /** Mooring keeps a record for it, or is about to. */
  isManaged: boolean;
  /** It exists, and is of another type than LoadBalancer. */
  isOtherType: boolean;
  externalIPs: readonly string[];
  /** The IDs and addresses in its annotations and in `spec.loadBalancerIP`. */
  mentions: readonly string[];
}

export interface References {
  /** The Services that have this `namespace/name`, or this UID name. */
  named(name: string): Peer[];
  /** The Services that show, mention or have recorded this resource. */
  referringTo(resource: Resource): Peer[];
  /** Other objects that mention it, such as those of Cluster API. */
  objectsMentioning(resource: Resource): readonly string[];
}

/** The texts by which a Service or a record can refer to a resource. */
export const handlesOf = ({ id, name, aliases = [], address, otherAddresses = [] }: Resource): string[] =>
  [
    id,
    id.toLowerCase(),
    ...aliases,
    address ?? '',
    ...otherAddresses,
    /^a[0-9a-f]{31}$/.test(name) ? name : '',
  ].filter(Boolean);

export const recordedIn = (
  service: KnownService | undefined,
  { kind, id }: Pick<Resource, 'kind' | 'id'>,
): Recorded | undefined => service?.resources.find((entry) => entry.id === id && entry.kind === kind);

export const shows = (service: KnownService | undefined, { address = '' }: Resource): boolean =>
  service?.addresses.includes(address) ?? false;
