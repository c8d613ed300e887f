/** openstack-cloud-controller-manager, and the in-tree provider before it. */
import type { Resource, Search } from '../../clouds/cloud.js';
import type { Link } from '../../clouds/follow.js';
import {
  FLOATING_IP,
  LISTENER,
  LOAD_BALANCER,
  POOL,
  PORT,
  SECURITY_GROUP,
} from '../../clouds/openstack/kinds.js';
import type { Nodes } from '../../kube/node.js';
import { fullName, uidName, type Named, type Service } from '../../kube/service.js';
import type { Subject } from '../../ownership/references.js';
import { allNames, type ClusterNames } from '../../ownership/unit.js';
import { glanceAt, idsIn, pinsOf, searchBy, type ServiceConvention } from '../convention.js';
import {
  addressDescription,
  addressMark,
  balancerName,
  groupMark,
  groupName,
  madeFor,
  nameMark,
} from './marks.js';
import { readUnits } from './units.js';

const KEEP = 'loadbalancer.openstack.org/keep-floatingip';
const BALANCER_ID = 'loadbalancer.openstack.org/load-balancer-id';
const REFERENCES = [BALANCER_ID, 'loadbalancer.openstack.org/port-id'];

export const occm: ServiceConvention = {
  name: 'occm',
  kinds: [FLOATING_IP, LOAD_BALANCER, LISTENER, PORT, SECURITY_GROUP],
  alsoReads: [POOL],
  taggedKinds: [FLOATING_IP, PORT, SECURITY_GROUP],
  controllerFinalizers: ['service.kubernetes.io/load-balancer-cleanup'],
  defaultClusterName: 'kubernetes',
  keepAnnotation: KEEP,
  idAnnotation: BALANCER_ID,
  canBeDisabled: true,
  handles: () => true,
  warnings,
  wishes: (service) => ({
    keepAddress: wishesToKeep(service),
    pinnedAddresses: pinsOf(service),
    references: idsIn(service, REFERENCES),
  }),
  searches,
  links: (found, { nodes }) => found.flatMap((resource) => linksOf(resource, nodes)),
  read: readUnits,
  clusterNameOn,
};

/** The controller honours only `true`. Mooring takes anything but a plain no as a wish to keep. */
const wishesToKeep = ({ annotations }: Service): boolean =>
  !['', 'false', 'no', 'off', '0'].includes(annotations[KEEP]?.trim().toLowerCase() ?? '');

function warnings(service: Service): string[] {
  const value = service.annotations[KEEP];
  if (value === 'true' || !wishesToKeep(service)) return [];
  return [
    `${KEEP} must be exactly "true", or the cloud controller deletes the address with the Service; ` +
      `it is ${JSON.stringify(value)}`,
  ];
}

function searches(subject: Subject, names: ClusterNames): Search[] {
  const clusters = allNames(names);
  return [
    ...searchBy(LOAD_BALANCER, 'name', [
      ...clusters.map((each) => balancerName(each, subject)),
      uidName(subject),
    ]),
    ...searchBy(LOAD_BALANCER, 'id', subject.wishes.references),
    ...searchBy(
      FLOATING_IP,
      'description',
      clusters.map((each) => addressDescription(each, subject)),
    ),
    ...searchBy(FLOATING_IP, 'address', subject.unmatchedAddresses),
    ...searchBy(SECURITY_GROUP, 'name', groupName(subject.uid, fullName(subject))),
  ];
}

function linksOf(resource: Resource, nodes: Nodes): Link[] {
  const { kind, id, parent, uses, description, backends = [] } = resource;
  switch (kind) {
    case FLOATING_IP:
      return [...searchBy(PORT, 'id', parent), ...searchBy(LOAD_BALANCER, 'uses', parent)];
    case PORT:
      return [...searchBy(FLOATING_IP, 'parent', id), ...searchBy(LOAD_BALANCER, 'id', madeFor(resource))];
    case LOAD_BALANCER:
      return [
        ...[LISTENER, POOL].flatMap((child) => searchBy(child, 'parent', id)),
        ...searchBy(PORT, 'id', uses),
        ...searchBy(FLOATING_IP, 'parent', uses),
        ...glanceAt(PORT, 'parent', nodes.anyServer()),
      ];
    case LISTENER:
      return [...searchBy(LOAD_BALANCER, 'id', parent), ...searchBy(POOL, 'id', uses)];
    case POOL: {
      // One member that has a Node's address is enough to show whether another network has the same addresses.
      const addresses = backends.map(({ address }) => address);
      const strangers = addresses.filter((address) => !nodes.at(address));
      return glanceAt(PORT, 'address', [addresses.find((address) => nodes.at(address)), ...strangers]);
    }
    default:
      return groupMark(resource)
        ? [
            ...glanceAt(PORT, 'uses', id),
            ...glanceAt(kind, 'uses', id),
            ...glanceAt(kind, 'description', description),
          ]
        : [];
  }
}

function clusterNameOn(resource: Resource, service: Named): string | undefined {
  const mark = resource.kind === FLOATING_IP ? addressMark(resource) : nameMark(resource.name);
  return mark?.service === fullName(service) ? mark.cluster : undefined;
}
