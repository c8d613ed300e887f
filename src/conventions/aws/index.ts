/** Both of AWS's controllers. Neither cleans up for the other, so every kind is looked for, whatever a Service says now. */
import {
  CLASSIC,
  INTERFACE,
  isAws,
  LOAD_BALANCER,
  portUse,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  THE_VPC,
  type AwsResource,
} from '../../clouds/aws/kinds.js';
import type { Resource, Search } from '../../clouds/cloud.js';
import type { Link } from '../../clouds/follow.js';
import { fullName, type Service } from '../../kube/service.js';
import { allNames } from '../../ownership/unit.js';
import { searchBy, type ServiceConvention } from '../convention.js';
import { annotation, annotationKey, broughtGroups } from './annotations.js';
import { cloudProvider } from './cloud-provider/index.js';
import { DEFAULT_CLUSTER_NAME } from './cloud-provider/names.js';
import { isSparedFor, withTakers } from './cloud-provider/taken-along.js';
import { costOfKeeping, howToKeep } from './keeping.js';
import { loadBalancerController } from './load-balancer-controller/index.js';
import {
  asksForProtection,
  broughtTargetGroups,
  CLASS,
  isAnnotated,
  isAnnotatedInCel,
  obeysWishOf,
} from './load-balancer-controller/service.js';
import { clustersIn, CONTROLLER_CLUSTER_TAG, SERVICE_TAG, STACK_TAG } from './marks.js';
import { unprovable } from './unprovable.js';
import { Vpc } from './vpc.js';

const CONTROLLERS = [cloudProvider, loadBalancerController];

const isAutoModes = ({ loadBalancerClass }: Service): boolean =>
  loadBalancerClass === 'eks.amazonaws.com/nlb';

export const aws: ServiceConvention = {
  name: 'aws',
  // Whatever uses a resource comes before it.
  kinds: [CLASSIC, LOAD_BALANCER, TARGET_GROUP, RULE, SECURITY_GROUP],
  alsoReads: [INTERFACE],
  taggedKinds: [],
  defaultClusterName: DEFAULT_CLUSTER_NAME,
  controllerFinalizers: CONTROLLERS.map(({ finalizer }) => finalizer),
  interpret,
  servesAnyTypeIf: isAnnotatedInCel,
  recognises: ({ finalizers, hostnames = [] }) =>
    finalizers.includes(loadBalancerController.finalizer) ||
    hostnames.some((hostname) => /\.elb\.(?:[\w-]+\.)?amazonaws\.com(?:\.cn)?$/i.test(hostname)),
  handles: (service) => !isAutoModes(service),
  leavesTo: (service) => (isAutoModes(service) ? 'EKS Auto Mode' : undefined),
  holdsEphemeralAddress: ({ kind }) => kind === CLASSIC || kind === LOAD_BALANCER,
  howToKeep,
  obeysWishOf,
  tidiesUp: ({ kind }) => kind === RULE,
  isSparedFor,
  costOfKeeping,
  warnings: (service) => [...protectionWarning(service), ...tagWarnings(service)],
  wishes: (service) => ({
    keepAddress: asksForProtection(service),
    pinnedAddresses: [],
    references: [...broughtGroups(service), ...broughtTargetGroups(service)],
  }),
  searches: (subject, names) => [
    ...CONTROLLERS.flatMap((each) => each.searches(subject, allNames(names))),
    ...[CLASSIC, LOAD_BALANCER].flatMap((kind) => searchBy(kind, 'address', subject.unmatchedAddresses)),
  ],
  links: (found, { names }) => [
    ...found
      .filter(isAws)
      .flatMap((resource) => [...linksOf(resource), ...CONTROLLERS.flatMap((each) => each.links(resource))]),
    ...(names.isEnding ? [...sharedLinks(allNames(names)), ...found.flatMap(linksToGroupsUsers)] : []),
  ],
  read(resources, cluster) {
    const vpc = new Vpc(resources, cluster);
    const units = CONTROLLERS.flatMap((each) => each.units(vpc));
    const placed = new Set(units.flatMap(({ parts }) => parts.map(({ resource }) => resource)));
    const rest = vpc.all.filter((each) => each.kind !== INTERFACE && !placed.has(each));
    const all = [...units, ...rest.map((each) => unprovable(each, vpc))];
    // Only a drain sets the controller to work, and so must foresee all that it deletes.
    return cluster.names.isEnding ? all.map((unit) => withTakers(unit, vpc)) : all;
  },
  clusterNameOn(resource, service) {
    const { labels = {} } = isAws(resource) ? resource : {};
    if (labels[STACK_TAG] === fullName(service)) return labels[CONTROLLER_CLUSTER_TAG];
    return labels[SERVICE_TAG] === fullName(service) ? clustersIn(labels)[0] : undefined;
  },
};

/** The controller's own class needs no setting, so it counts as none. A load balancer's address is its host name. */
function interpret(service: Service): Service {
  const { loadBalancerClass, isLoadBalancer, hostnames = [] } = service;
  return {
    ...service,
    isLoadBalancer: isLoadBalancer || isAnnotated(service),
    loadBalancerClass: loadBalancerClass === CLASS ? undefined : loadBalancerClass,
    addresses: hostnames.map((hostname) => hostname.toLowerCase()),
    asksFor: broughtGroups(service),
  };
}

const protectionWarning = (service: Service): string[] =>
  asksForProtection(service) && !obeysWishOf(service)
    ? [
        `Mooring: the controller will not take ${annotationKey('attributes')} for a wish to keep. Write deletion_protection.enabled=true, exactly and once.`,
      ]
    : [];

function tagWarnings(service: Service): string[] {
  const tags = annotation(service, 'additional-resource-tags');
  return [SERVICE_TAG, STACK_TAG]
    .filter((key) => tags.split(',').some((pair) => pair.split('=')[0]?.trim() === key))
    .map(
      (key) =>
        `Mooring: ${annotationKey('additional-resource-tags')} sets ${key}, a controller's own tag. Mooring may leave what has both controllers' tags.`,
    );
}

/** Evidence of a use, which is not followed further. */
const glance = (searches: readonly Search[]): Link[] =>
  searches.map((search) => ({ ...search, last: true, isShallow: true }));

const sharedLinks = (clusterNames: readonly string[]): Link[] => [
  ...CONTROLLERS.flatMap((each) => each.sharedSearches(clusterNames)),
  ...glance(searchBy(SECURITY_GROUP, 'uses', THE_VPC)),
];

/** The rule that lets a classic load balancer's group in goes with it, whoever else relies on that rule. */
const linksToGroupsUsers = ({ kind, uses }: Resource): Link[] =>
  kind === CLASSIC
    ? glance([RULE, CLASSIC, LOAD_BALANCER].flatMap((user) => searchBy(user, 'uses', uses)))
    : [];

/** The links that AWS itself shows. */
function linksOf(resource: AwsResource): Link[] {
  const { id, uses, parent } = resource;
  switch (resource.kind) {
    case CLASSIC:
    case LOAD_BALANCER:
      return [
        ...searchBy(TARGET_GROUP, 'parent', resource.kind === CLASSIC ? undefined : id),
        ...glance(searchBy(SECURITY_GROUP, 'id', uses)),
      ];
    case TARGET_GROUP:
      return searchBy(LOAD_BALANCER, 'id', parent);
    case SECURITY_GROUP:
      return [
        ...glance([CLASSIC, LOAD_BALANCER].flatMap((kind) => searchBy(kind, 'uses', id))),
        ...searchBy(RULE, 'uses', id).map((search): Link => ({ ...search, last: true })),
      ];
    case RULE:
      return [
        ...searchBy(SECURITY_GROUP, 'id', uses),
        ...glance(searchBy(TARGET_GROUP, 'uses', uses?.length ? undefined : portUse(resource.port))),
      ];
    case INTERFACE:
      return [];
  }
}
