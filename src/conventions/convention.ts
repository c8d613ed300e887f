import type { Cloud, Resource, Search } from '../clouds/cloud.js';
import type { Link } from '../clouds/follow.js';
import type { Nodes } from '../kube/node.js';
import type { Named, Service } from '../kube/service.js';
import type { KeepWish } from '../ownership/fate.js';
import type { Subject, Wishes } from '../ownership/references.js';
import type { ClusterNames, Unit } from '../ownership/unit.js';
import { Multimap } from '../support/multimap.js';

/** Kubernetes objects to read: all of a custom kind, in a version that the cluster serves, or one by its path. */
export type Source = { group: string; plural: string } | { path: string };

/** The objects of one of a convention's own sources, unparsed. None where the kind is not installed. */
export type Objects = (source: Source) => readonly unknown[];

export interface ClusterFacts {
  names: ClusterNames;
  nodes: Nodes;
  objects: Objects;
}

/** What one controller leaves in the cloud. Every function is pure. */
export interface Convention {
  name: string;
  /** The kinds that it makes, in the order in which they are deleted. */
  kinds: readonly string[];
  /** Further kinds that `read` needs. */
  alsoReads?: readonly string[];
  sources?: readonly Source[];
  /** The cluster name that the controller uses if it is given none. */
  defaultClusterName?: string;
  /** Set where the controller takes the cluster's name from an object, which can change at any time. */
  clusterNamesIn?(objects: Objects): ClusterNames;
  /** The controller rewrites descriptions by itself, so a new one does not mean that someone has taken a resource. */
  rewritesDescriptions?: boolean;
  /** The annotation by which a Service asks the controller to keep its address. */
  keepAnnotation?: string;

  /** Whether this resource is given an address of its own, which goes with it, if none was reserved for it. */
  holdsEphemeralAddress?(resource: Resource): boolean;
  /** The searches that find the rest of these resources' units, and whatever uses them. */
  links(found: readonly Resource[], cluster: ClusterFacts): Link[];
  /** Groups resources into units. Each resource is a part of one at most. */
  read(resources: readonly Resource[], cluster: ClusterFacts): Unit[];
}

/** A controller that serves Services. */
export interface ServiceConvention extends Convention {
  /** While one of these is on a Service, the controller may still clean up by itself. */
  controllerFinalizers: readonly string[];
  /**
   * The controller cleans up only once a Service is really gone, and until then rebuilds what is deleted.
   * Holding its Service would deadlock, so the guard records, lets go, and confirms afterwards.
   */
  cleansUpLate?: boolean;
  /** The controller obeys a switch in the cloud's configuration that turns its load balancers off. */
  canBeDisabled?: boolean;
  isDisabled?: true;
  /** The annotation in which the controller looks for the ID of a Service's load balancer, before it goes by name. */
  idAnnotation?: string;
  /** The kinds that carry Mooring's tags. */
  taggedKinds: readonly string[];

  /**
   * Set where the controller's idea of a Service is not Kubernetes' own: whether it has a load balancer, and what its
   * addresses are. Every Service passes through this before anything else is asked of it.
   */
  interpret?(service: Service): Service;
  /** In CEL: whether the Service in this variable gets a load balancer whatever its type. It agrees with `interpret`. */
  servesAnyTypeIf?(variable: string): string;
  /** For a reader with no settings and no record: whether this Service is surely one to `interpret`. */
  recognises?(service: Service): boolean;
  handles(service: Service): boolean;
  /** The other controller to which it leaves a Service that it does not handle, for the user to be told. */
  leavesTo?(service: Service): string | undefined;
  /** Where an address can be no resource of its own: how a person makes it one that outlasts its Service. */
  howToReserve?(address: string): string;
  /** Set where Mooring can keep nothing itself: what a person can do for this Service's load balancer, or for one that has none. */
  howToKeep?: (service: Service | undefined) => string;
  /** Where a wish is for a whole unit: whether the controller, too, reads one in this Service. */
  obeysWishOf?(service: Service): boolean;
  /** Whether any Service's deletion can have the controller remove this, whoever else relies on it. */
  tidiesUp?(resource: Resource): boolean;
  /** Whether this Service's annotations keep the controller from taking the resource along with its load balancer. */
  isSparedFor?(service: Service, resource: Resource): boolean;
  /** What else this Service's wish to keep does to its deletion, as a sentence. */
  costOfKeeping?(service: Service): string | undefined;
  /** Mistakes in a Service that the controller would pass over in silence. */
  warnings(service: Service): string[];
  wishes(service: Service): Wishes;
  /** Where to start looking for a Service's resources. It is asked again with all that has been found. */
  searches(subject: Subject, names: ClusterNames, found: readonly Resource[]): Search[];
  /** The cluster name under which the controller has marked this resource for the Service. */
  clusterNameOn(resource: Resource, service: Named): string | undefined;
}

export const servesServices = (convention: Convention): convention is ServiceConvention =>
  'handles' in convention;

export type Interpreter = (service: Service) => Service;

export function interpreterOf(conventions: readonly Convention[]): Interpreter {
  const serving = conventions.filter(servesServices);
  return (service) => serving.reduce((read, each) => each.interpret?.(read) ?? read, service);
}

/** A cloud, with the conventions that are enabled on it. */
export interface CloudAccess {
  cloud: Cloud;
  conventions: readonly Convention[];
  clusterNames(): ClusterNames;
}

export const serviceConventions = ({ cloud, conventions }: CloudAccess): ServiceConvention[] =>
  conventions
    .filter(servesServices)
    .map((each) =>
      each.canBeDisabled && cloud.whyDisabled ? { ...each, isDisabled: true, handles: () => false } : each,
    );

/** The other kinds of object whose mention of a resource spares it. */
export const sourcesBesideServices = ({ conventions }: CloudAccess): Source[] =>
  conventions.flatMap((each) => (servesServices(each) ? [] : (each.sources ?? [])));

/** The controller honours nothing but an exact `true`. */
export function keepWishOf(service: Service, convention: ServiceConvention): KeepWish {
  if (!convention.wishes(service).keepAddress) return 'None';
  return service.annotations[convention.keepAnnotation ?? ''] === 'true' ? 'Honoured' : 'Misspelt';
}

export const kindsReadBy = ({ kinds, alsoReads = [] }: Convention): string[] => [...kinds, ...alsoReads];

export const NOT_THE_CONTROLLERS = 'the controller did not make it';

type Values = string | readonly (string | undefined)[] | undefined;

const listOf = (values: Values): string[] =>
  (typeof values === 'object' ? values : [values]).filter((value): value is string => Boolean(value));

export const searchBy = (kind: string, field: Search['field'], values: Values): Search[] =>
  listOf(values).map((value) => ({ kind, field, value }));

/** For resources that are needed only as evidence. Following them on would read every neighbour's unit too. */
export const glanceAt = (kind: string, field: Search['field'], values: Values): Link[] =>
  searchBy(kind, field, values).map((search) => ({ ...search, last: true }));

export type Index = (keys: Values) => Resource[];

/** Looks resources of one kind up by a field, so that reading stays linear in the size of the project. */
export function indexBy(
  resources: readonly Resource[],
  kind: string,
  keysOf: (resource: Resource) => Values,
): Index {
  const index = new Multimap<Resource>();
  for (const resource of resources) if (resource.kind === kind) index.add(listOf(keysOf(resource)), resource);
  return (keys) => [...new Set(listOf(keys).flatMap((key) => index.get(key)))];
}

export const pinsOf = ({ loadBalancerIP }: Service): string[] =>
  loadBalancerIP ? [loadBalancerIP.slice(0, 64)] : [];

/** The IDs in these annotations, however they are spelt. */
export const idsIn = ({ annotations }: Service, keys: readonly string[]): string[] =>
  keys
    .map((key) => annotations[key]?.trim().toLowerCase() ?? '')
    .filter((id) => /^[0-9a-f-]{32,36}$/.test(id));
