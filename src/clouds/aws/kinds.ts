/** The kinds that Mooring reads on AWS, with what each has beside the fields of every cloud's resources. */
import type { Resource } from '../cloud.js';

export const CLASSIC = 'classic load balancer';
/** Network, application and gateway load balancers, which share one API. */
export const LOAD_BALANCER = 'load balancer';
export const TARGET_GROUP = 'target group';
export const RULE = 'security group rule';
export const SECURITY_GROUP = 'security group';
export const INTERFACE = 'network interface';

/** AWS's tags. A resource's `tags` has them as `key=value`, for searches and for people. */
export type Labels = Readonly<Partial<Record<string, string>>>;

interface Labelled<Kind> extends Resource {
  kind: Kind & string;
  labels: Labels;
}

/** `uses` has its security groups, and `address` its host name. */
export interface Classic extends Labelled<typeof CLASSIC> {
  instances: readonly string[];
}

export interface LoadBalancer extends Labelled<typeof LOAD_BALANCER> {
  type: string;
  /** Undefined until it has been read. See `CloudReader.withBackends`. */
  isProtected?: boolean;
}

/** `parent` is its load balancer. `uses` has the `portUse` of each port that it reaches, and `ANY_PORT`. */
export interface TargetGroup extends Labelled<typeof TARGET_GROUP> {
  port: number;
  protocol: string;
  targetType: string;
  ipAddressType: string;
  check: { protocol: string; interval: number };
}

/** `uses` has `THE_VPC`, by which all of them are found. */
export interface SecurityGroup extends Labelled<typeof SECURITY_GROUP> {
  /** The interfaces that have it, in words. */
  holders: readonly string[];
  /** The instances that have it. */
  servers: readonly string[];
  /** Something has it that is no load balancer: an instance, a Pod or a control plane. */
  isOnMachines?: boolean;
}

/** `parent` is the group that it is on, `uses` the group that it names, and `name` says what it allows. */
export interface Rule extends Labelled<typeof RULE> {
  isIngress: boolean;
  /** `-1` for every protocol. */
  protocol: string;
  port: number;
  /** The group that it is on: its tags, the instances that have it, and the addresses of whatever else does. */
  host: { labels: Labels; servers: readonly string[]; addresses?: readonly string[] };
}

/** `parent` is its instance, and `uses` has its security groups. */
export interface NetworkInterface extends Labelled<typeof INTERFACE> {
  privateAddresses: readonly string[];
  prefixes: readonly string[];
}

export type AwsResource = Classic | LoadBalancer | TargetGroup | SecurityGroup | Rule | NetworkInterface;
export type Kind = AwsResource['kind'];
export type OfKind<Wanted extends Kind> = Extract<AwsResource, { kind: Wanted }>;

/** One process serves one cloud, so a resource of one of these kinds has that kind's fields. */
export const isAws = (resource: Resource): resource is AwsResource => 'labels' in resource;

export const portUse = (port: number | string): string => `port/${port}`;
export const THE_VPC = 'vpc';
export const ANY_PORT = portUse('any');

/** A classic load balancer has only a name, which a later one can have too. */
export const classicId = (name: string, createdAt: number): string => `${name}@${createdAt}`;
export const classicName = (id: string): string => id.replace(/@\d+$/, '');
