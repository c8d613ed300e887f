/** cloud-provider-gcp's external and internal load balancers, and those of the in-tree provider before it. */
import type { Resource, Search } from '../../clouds/cloud.js';
import type { Link } from '../../clouds/follow.js';
import { clusterIdsIn, CONFIG_MAPS, INGRESS_UID } from '../../clouds/gce/cluster-id.js';
import {
  ADDRESS,
  BACKEND_SERVICE,
  FIREWALL,
  FORWARDING_RULE,
  HEALTH_CHECK,
  HTTP_HEALTH_CHECK,
  locate,
  TARGET_POOL,
} from '../../clouds/gce/kinds.js';
import { uidName, type Service } from '../../kube/service.js';
import type { Subject } from '../../ownership/references.js';
import type { ClusterNames } from '../../ownership/unit.js';
import { glanceAt, pinsOf, searchBy, type ServiceConvention } from '../convention.js';
import {
  balancerOf,
  checkBehind,
  clusterIdIn,
  firewallFor,
  nodeChecksOf,
  partsOf,
  reliesOn,
  searchByName,
  searchesForUsers,
} from './marks.js';
import { Project, type Location } from './units.js';

const OWN_FINALIZERS = ['gke.networking.io/l4-netlb-v1', 'gke.networking.io/l4-ilb-v1'];
const TYPE_ANNOTATIONS = ['networking.gke.io/load-balancer-type', 'cloud.google.com/load-balancer-type'];
const CLUSTER_ID = { path: `${CONFIG_MAPS}/${INGRESS_UID}` };

export const gce = (location: Location): ServiceConvention => ({
  name: 'gce',
  // Whatever uses a resource comes before it. An address goes while the pool that ties it to this cluster is there.
  kinds: [FORWARDING_RULE, ADDRESS, TARGET_POOL, BACKEND_SERVICE, HTTP_HEALTH_CHECK, HEALTH_CHECK, FIREWALL],
  taggedKinds: [],
  controllerFinalizers: ['service.kubernetes.io/load-balancer-cleanup', ...OWN_FINALIZERS],
  sources: [CLUSTER_ID],
  clusterNamesIn: (objects) => clusterIdsIn(objects(CLUSTER_ID)[0]),
  rewritesDescriptions: true,
  handles: (service) => !isIngressGces(service),
  leavesTo: (service) => (isIngressGces(service) ? 'ingress-gce' : undefined),
  howToReserve: (address) =>
    `If it is ephemeral, it goes with its Service until you promote it to a static address: run "gcloud compute addresses ` +
    `create NAME --addresses=${address} --region=${location.region} --project=${location.project}" ` +
    `(with --subnet for an internal one), and set the Service's spec.loadBalancerIP to it`,
  warnings: () => [],
  wishes: (service) => ({ keepAddress: false, pinnedAddresses: pinsOf(service), references: [] }),
  holdsEphemeralAddress: (resource) =>
    resource.kind === FORWARDING_RULE && locate(resource)?.place === location.region,
  searches,
  links: (found, { names }) => [
    ...found.flatMap((resource) => linksOf(resource, names)),
    ...checksAtRisk(names),
  ],
  read: (resources, { names }) => new Project(resources, names, location).units(),
  clusterNameOn: clusterIdIn,
});

/** As in the controller, its own finalizer outranks a wish for the other one. */
export function isIngressGces(
  service: Pick<Service, 'finalizers' | 'annotations' | 'loadBalancerClass'>,
): boolean {
  const { finalizers, annotations, loadBalancerClass = '' } = service;
  if (/^networking\.gke\.io\/l4-regional-(?:internal|external)$/.test(loadBalancerClass)) return true;
  if (finalizers.some((finalizer) => OWN_FINALIZERS.includes(finalizer))) return false;
  // The controller reads the older annotation only where the newer one is absent.
  const type = TYPE_ANNOTATIONS.map((key) => annotations[key]).find((value) => value !== undefined);
  const isInternal = /^[Ii]nternal$/.test(type ?? '');
  return (
    (!isInternal && annotations['cloud.google.com/l4-rbs'] === 'enabled') ||
    finalizers.some((finalizer) => /^gke\.networking\.io\/l4-(?:ilb|netlb)-v[2-9]$/.test(finalizer))
  );
}

function searches(subject: Subject, names: ClusterNames, found: readonly Resource[]): Search[] {
  // A load balancer that never got its pool shows no check, though one may have been made for it.
  const hadBackend = [...subject.resources, ...found].some(({ kind }) =>
    [TARGET_POOL, BACKEND_SERVICE].includes(kind),
  );
  const mayHaveUnusedCheck = subject.leftAt !== undefined && names.current !== undefined && !hadBackend;
  return [
    ...partsOf(uidName(subject)).map(searchByName),
    ...(mayHaveUnusedCheck ? names.former.flatMap(nodeChecksOf).map(searchByName) : []),
    ...searchBy(ADDRESS, 'address', subject.unmatchedAddresses),
  ];
}

/** The controller deletes the node checks and their firewall rules by name, also with a Service that does not use them. */
function checksAtRisk({ current, isEnding }: ClusterNames): Link[] {
  const checks = isEnding && current !== undefined ? nodeChecksOf(current) : [];
  return checks.flatMap((check) => [check, firewallFor(check) ?? []].flat()).map(searchByName);
}

/** No name is worked out from a cluster ID, which may have changed since. That is how the controller leaks. */
function linksOf(resource: Resource, { current, isEnding }: ClusterNames): Link[] {
  const [balancer, clusterId] = [balancerOf(resource), clusterIdIn(resource)];
  const names = [
    ...(balancer ? partsOf(balancer) : []),
    ...reliesOn(resource).filter(clusterIdIn),
    ...[firewallFor(resource) ?? checkBehind(resource) ?? []].flat(),
  ];
  // What bears the present ID stays whoever uses it, so an outage in another region holds no Service for it.
  const staysAnyway =
    clusterId !== undefined && (current === undefined || (clusterId === current && !isEnding));
  return [
    ...names.map(searchByName),
    ...(staysAnyway ? [] : searchesForUsers(resource)),
    ...(resource.kind === FORWARDING_RULE ? glanceAt(ADDRESS, 'address', resource.address) : []),
  ];
}
