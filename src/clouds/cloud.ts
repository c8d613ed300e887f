/** One cloud object, cut down to what the ownership rules need. */
export interface Resource {
  /** In words, as people read it in a message: `floating IP`, `load balancer`. */
  kind: string;
  id: string;
  project: string;
  /** Empty where the cloud has none. */
  name: string;
  description: string;
  /** The names by which a Service can ask for it in place of its ID, in lower case. */
  aliases?: readonly string[];
  address?: string;
  /** Its further addresses, as on a dual-stack port. */
  otherAddresses?: readonly string[];
  /** The kinds of the quotas that its address counts against, if those are not named after its own kind. */
  countsAs?: readonly string[];
  /** The subnets that its addresses are on. */
  subnets?: readonly string[];
  /** Absent where the cloud cannot tag this resource. */
  tags?: readonly string[];
  createdAt?: number;
  updatedAt?: number;
  /** Makes a delete conditional on nothing having changed since this read. */
  revision?: number;
  /** The cloud's own word for an operation in progress, during which it refuses a delete. */
  busy?: string;
  /** The cloud's own word for the state in which a failed operation has left it. */
  failed?: string;
  /** The ID of what it is attached to or part of. */
  parent?: string;
  /** The resources that it relies on, as the cloud refers to them: by ID, or by a path. */
  uses?: readonly string[];
  /** What its own row lists as its parts. One that no search shows takes its own not-found to be absent. */
  children?: readonly Pick<Resource, 'kind' | 'id'>[];
  /** A use that `parent` does not show, in words: `a port forwarding`. */
  otherUse?: string;
  /** The IDs of a pool's members, where they take a read of their own. See `CloudReader.withBackends`. */
  members?: readonly string[];
  /** Where a pool sends its traffic. */
  backends?: readonly Backend[];
  /** Whether a load balancer's network has any server on it. See `CloudSession.withPresence`. */
  neighbours?: Presence;
  /** What a security group lets in. */
  ingressRules?: readonly IngressRule[];
}

/** One destination of a load balancer's traffic: an address, a server, or both. */
export interface Backend {
  address?: string;
  subnet?: string;
  /** As the last segment of a Node's providerID gives it. */
  server?: string;
  name?: string;
  port?: number;
  createdAt?: number;
  /** Whether its machine still exists. See `CloudSession.withPresence`. */
  presence?: Presence;
  /** Set where a cloud knows that as soon as it reads the backend. */
  exists?: boolean;
}

/** Only a login that would see a machine can say that it is absent. */
export type Presence = { state: 'present' } | { state: 'absent' } | { state: 'unknown'; why: string };

export interface IngressRule {
  /** Lower case. Undefined for every protocol. */
  protocol: string | undefined;
  /** Undefined for every port. For ICMP, the type and the code. */
  ports: readonly [from: number, to: number] | undefined;
  description: string;
  /** The security group whose ports it admits, if it names one. */
  remoteGroup: string | undefined;
}

export interface Search {
  kind: string;
  field: 'id' | 'name' | 'description' | 'address' | 'parent' | 'tag' | 'uses';
  value: string;
  /** It finds only what has this tag too. */
  withTag?: string;
  /** The rows are enough: whatever takes a further read of each may be old, or missing. */
  isShallow?: boolean;
}

/** The values under which a search by this field finds the resource. */
export function searchValues(resource: Resource, field: Search['field']): readonly string[] {
  if (field === 'tag') return resource.tags ?? [];
  if (field === 'uses') return resource.uses ?? [];
  const value = resource[field];
  const others = field === 'address' ? (resource.otherAddresses ?? []) : [];
  return value === undefined || value === '' ? others : [value, ...others];
}

/** Where a login can see. A resource is absent only in the scope in which it was found. */
export interface Scope {
  project: string;
  region: string;
  /** Set where one cloud can keep the same kinds in either of two places, such as two APIs. */
  api?: string;
}

/** People's words for a scope's `project`, and for the whole of it. A stored scope names no cloud, so its form must tell. */
export const wordsFor = ({ api }: Pick<Scope, 'api'>): { owner: string; place: string } =>
  api?.startsWith('vpc-') ? { owner: 'account', place: 'VPC' } : { owner: 'project', place: 'project' };

export const describeScope = ({ project, region, api }: Scope): string =>
  `${wordsFor({ api }).owner} ${project}${region && ` in ${region}`}${api ? ` (${api})` : ''}`;

/** Every failure to read or write. To the rules it means unknown, never absent. */
export class CloudError extends Error {}

/** A delete was sent and got no clear answer, so the cloud may have acted on it. */
export class Unconfirmed extends CloudError {}

/** Reads give a whole and certain answer or throw a CloudError. */
export interface CloudReader {
  readonly scope: Scope;
  /** Undefined only when the cloud says that this very resource does not exist. */
  get(kind: string, id: string): Promise<Resource | undefined>;
  /** Exact matches only. A search by ID or address may also find another project's resource. */
  search(search: Search): Promise<Resource[]>;
  /** The same resource, with `backends` filled in if it is a pool. With `mayBeOld`, an earlier read of them will do. */
  withBackends(resource: Resource, mayBeOld?: boolean): Promise<Resource>;
  /** How far the clock that dates this kind is ahead of ours. Undefined until a reply has told the time. */
  clockOffset(kind: string): number | undefined;
}

export type Deletion =
  /** Accepted, unless it `wasGone` already. Only a later read proves that it is absent. */
  | { outcome: 'requested'; wasGone?: true }
  /** Refused for now, or only part done: the resource is busy, in use, or changed since it was read,
   * or only a part of it was `removed`. */
  | { outcome: 'later'; why: string; removed?: { kind: string; id: string } };

export const ALREADY_GONE: Deletion = { outcome: 'requested', wasGone: true };

export interface Quota {
  kind: string;
  used: number;
  /** Undefined where there is no limit. */
  limit: number | undefined;
}

export const countsAgainst = (quota: Pick<Quota, 'kind'>, { kind, countsAs = [kind] }: Resource): boolean =>
  countsAs.includes(quota.kind);

/**
 * One login. It never renews itself, so everything read through it comes from one scope.
 * No read is older than the call of `connect` that gave it, and each new look at the cloud begins with another.
 */
export interface CloudSession extends CloudReader {
  /** Every resource of one kind in the project. A row that cannot be read is left out, and `onSkipped` is told. */
  list(kind: string, onSkipped?: (why: string) => void): Promise<Resource[]>;
  /** The same resources, with the `presence` of their backends. A pool's must have been read. Throws if a read fails. */
  withPresence(resources: readonly Resource[]): Promise<Resource[]>;
  /** The project's quota of public addresses, where the cloud has one. */
  addressQuota?(): Promise<Quota>;
  /** When the credential behind this login stops working. Undefined if it has no such date. */
  credentialExpiry?(): Promise<number | undefined>;
  /**
   * Takes the next step towards deleting the resource, without waiting for it to go. `isStillJustified` is asked
   * just before each write leaves the process. If it says no, nothing more is sent and the outcome is `later`.
   */
  delete(resource: Resource, isStillJustified?: () => boolean): Promise<Deletion>;
  /** Tag writes succeed when the resource has gone meanwhile. */
  addTag(resource: Resource, tag: string): Promise<void>;
  removeTag(resource: Resource, tag: string): Promise<void>;
}

export interface Cloud {
  /** Reuses the last login while it is good. */
  connect(): Promise<CloudSession>;
  /**
   * Set if the controller's own configuration says that it makes no load balancers. Like the controller, Mooring
   * reads this at the start, so that an edit of the Secret alone does not end every record.
   */
  readonly whyDisabled?: string;
  close(): Promise<void>;
}

/** Asked at the last moment before each write leaves the process. Returns the reason to refuse it, if any. */
export type WriteGate = () => string | undefined;
