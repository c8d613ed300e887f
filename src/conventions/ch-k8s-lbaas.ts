/** cloudandheat/ch-k8s-lbaas: a pool of Neutron ports, each with a floating IP. No mark names a Service or a cluster. */
import type { Resource } from '../clouds/cloud.js';
import { FLOATING_IP, PORT } from '../clouds/openstack/kinds.js';
import type { Part, Unit } from '../ownership/unit.js';
import {
  idsIn,
  indexBy,
  NOT_THE_CONTROLLERS,
  pinsOf,
  searchBy,
  type ServiceConvention,
} from './convention.js';

const MANAGED = 'cah-loadbalancer.k8s.cloudandheat.com/managed';
const INBOUND_PORT = 'cah-loadbalancer.k8s.cloudandheat.com/inbound-port';
const KINDS = [FLOATING_IP, PORT];

export interface Pool {
  /** The subnets on which no other cluster's controller makes ports. */
  exclusiveSubnets: readonly string[];
  /** How often the controller cleans up by itself. */
  poolCleanupPeriod: number;
}

export const chK8sLbaas = (pool: Pool): ServiceConvention => ({
  name: 'ch-k8s-lbaas',
  kinds: KINDS,
  taggedKinds: KINDS,
  controllerFinalizers: [],
  cleansUpLate: true,
  handles: ({ annotations }) => annotations[MANAGED] !== 'false',
  warnings: () => [],
  wishes: (service) => ({
    keepAddress: false,
    pinnedAddresses: pinsOf(service),
    references: idsIn(service, [INBOUND_PORT]),
  }),
  searches: ({ unmatchedAddresses, wishes }) => [
    ...searchBy(FLOATING_IP, 'address', unmatchedAddresses),
    ...searchBy(PORT, 'id', wishes.references),
  ],
  links: (found) =>
    found.flatMap(({ kind, id, parent }) =>
      kind === PORT ? searchBy(FLOATING_IP, 'parent', id) : searchBy(PORT, 'id', parent),
    ),
  read: (resources) => readUnits(resources, pool),
  clusterNameOn: () => undefined,
});

/** The description is written with the resource. The tag comes in a second call, which a crash can prevent. */
const isMarked = ({ description }: Resource): boolean => description === 'Managed by cah-loadbalancer';

function partOf(resource: Resource): Part {
  const role = resource.kind === PORT ? 'core' : 'address';
  return isMarked(resource)
    ? { resource, role, mark: {}, releasedAfter: [] }
    : { resource, role, brought: NOT_THE_CONTROLLERS };
}

function readUnits(resources: readonly Resource[], { exclusiveSubnets, poolCleanupPeriod }: Pool): Unit[] {
  const portById = indexBy(resources, PORT, ({ id }) => id);
  const addressesOn = indexBy(resources, FLOATING_IP, ({ parent }) => parent);

  const pooledPort = (port: Resource): Unit => {
    const { id, parent, subnets = [] } = port;
    const addresses = addressesOn(id);
    // The controller's ports serve traffic unbound, so a device on one is someone else's.
    const taken = parent && `port ${id} is bound to device ${parent}`;
    const isExclusive = subnets.length > 0 && subnets.every((subnet) => exclusiveSubnets.includes(subnet));
    return {
      parts: [{ ...partOf(port), taken }, ...addresses.map(partOf)],
      madeFor: 'pool',
      addedTo: addresses.every(isMarked) ? undefined : "its port has someone else's floating IP",
      asOrphan: {
        leak: 'no Service refers to its port',
        discredited: isExclusive
          ? undefined
          : `another cluster may use it: subnet ${subnets.join(', ')} is not in --exclusive-subnets`,
        idleFor: 2 * poolCleanupPeriod,
      },
    };
  };

  // The controller makes an address together with its port and never reattaches one, so a loose one serves no cluster.
  const loneAddress = (address: Resource): Unit => {
    const { parent: port } = address;
    const attachedTo = port === undefined ? undefined : { port, isBound: portById(port).length > 0 };
    const remedy = 'Check whether the ch-k8s-lbaas controller keeps restarting; scaling it to 0 stops it.';
    return {
      parts: [{ ...partOf(address), attachedTo }],
      madeFor: 'pool',
      asOrphan: { leak: 'its port is gone', runawayRemedy: attachedTo ? undefined : remedy },
    };
  };

  return resources.flatMap((resource): Unit | [] => {
    if (resource.kind === PORT)
      return isMarked(resource) ? pooledPort(resource) : { parts: [partOf(resource)] };
    return resource.kind !== FLOATING_IP || portById(resource.parent).some(isMarked)
      ? []
      : loneAddress(resource);
  });
}
