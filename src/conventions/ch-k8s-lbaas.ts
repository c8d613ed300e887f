/** cloudandheat/ch-k8s-lbaas: a pool of Neutron ports, each with a floating IP. No mark names a Service or a cluster. */
import type { Resource, Search } from '../clouds/cloud.js';
import { FLOATING_IP, PORT } from '../clouds/openstack/kinds.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import type { Convention, Finding, Inquiry, Subject } from './convention.js';
import { finding, liveUsers, memoryOf } from './findings.js';
import { indexBy, searchBy, type Scene, type Suspect, type Sweeper } from './sweeper.js';

const NAME = 'ch-k8s-lbaas';
const MANAGED = 'cah-loadbalancer.k8s.cloudandheat.com/managed';
const INBOUND_PORT = 'cah-loadbalancer.k8s.cloudandheat.com/inbound-port';
const DESCRIPTION = 'Managed by cah-loadbalancer';
const KINDS = [FLOATING_IP, PORT];

/** The description is written with the resource. The tag comes in a second call, which a crash can prevent. */
const isMarked = ({ description }: Resource): boolean => description === DESCRIPTION;

const handles = ({ annotations }: Service): boolean => annotations[MANAGED] !== 'false';

function portsOf({ annotations }: Service): string[] {
  const id = annotations[INBOUND_PORT]?.trim().toLowerCase() ?? '';
  return /^[0-9a-f-]{32,36}$/.test(id) ? [id] : [];
}

/** The controller's ports serve traffic unbound, so a device on one is someone else's. */
function takerOf(port: Resource): string | undefined {
  if (!isMarked(port)) return `port ${port.id} is not the controller's`;
  return port.parent && `port ${port.id} is bound to device ${port.parent}`;
}

// --- The guard: it deletes an address that outlives its port, and leaves the pool to the sweep

export const chK8sLbaas: Convention = {
  name: NAME,
  controllerFinalizers: [],
  cleansUpLate: true,
  kinds: KINDS,
  taggedKinds: KINDS,
  handles,
  warnings: () => [],
  wishes: (service) => ({
    keepAddress: false,
    pinnedAddresses: service.loadBalancerIP ? [service.loadBalancerIP.slice(0, 64)] : [],
    references: portsOf(service),
  }),
  searches,
  assess: (inquiry) => inquiry.found.map((resource) => assess(resource, inquiry)),
  clusterNameOn: () => undefined,
};

function searches({ unmatchedAddresses, wishes }: Subject, found: readonly Resource[]): Search[] {
  return [
    ...unmatchedAddresses.flatMap((address) => searchBy(FLOATING_IP, 'address', address)),
    ...wishes.references.flatMap((id) => searchBy(PORT, 'id', id)),
    ...found.filter(({ kind }) => kind === FLOATING_IP).flatMap(links),
  ];
}

function assess(resource: Resource, inquiry: Inquiry): Finding {
  const { subject, found } = inquiry;
  const memory = memoryOf(subject, resource);
  const portId = resource.kind === PORT ? resource.id : resource.parent;
  const port = found.find(({ kind, id }) => kind === PORT && id === portId);
  const unit = port ? [port, ...found.filter(({ parent }) => parent === port.id)] : [resource];

  // An author can preset the port's annotation, so only an address in the status proves anything.
  const hasServed = unit.some(
    ({ address = '', createdAt = Infinity }) =>
      subject.addresses.includes(address) && createdAt <= (subject.leftAt ?? Infinity),
  );
  const isProven = memory?.proof !== undefined || (isMarked(resource) && hasServed);
  const isReturned = portId !== undefined && subject.leftAt !== undefined;
  const pooled = isReturned ? "it is back in the controller's pool" : undefined;
  const taken = port ? takerOf(port) : memory?.taken;
  return finding(resource, inquiry, {
    recorded: isProven ? 'ControllerMarks' : undefined,
    tags: port?.tags,
    users: unit.flatMap((part) => liveUsers(part, inquiry)),
    brought: isProven ? (taken ? undefined : pooled) : 'the controller did not make it for this Service',
    taken,
  });
}

// --- The sweep

export interface Pool {
  /** The subnets on which no other cluster's controller makes ports. */
  exclusiveSubnets: readonly string[];
  /** How often the controller cleans up by itself. */
  cleanupPeriod: number;
}

export const chK8sLbaasSweeper = (pool: Pool): Sweeper => ({
  name: NAME,
  kinds: KINDS,
  suspects: (scene) => suspects(scene, pool),
  links,
});

function links({ kind, id, parent }: Resource): Search[] {
  return kind === PORT ? searchBy(FLOATING_IP, 'parent', id) : searchBy(PORT, 'id', parent);
}

/** The sweep itself spares a port that a Service's annotation names. */
function suspects({ resources, services }: Scene, { exclusiveSubnets, cleanupPeriod }: Pool): Suspect[] {
  const portById = indexBy(resources, PORT, ({ id }) => id);
  const addressesOn = indexBy(resources, FLOATING_IP, ({ parent }) => parent);
  // The controller assigns a port in memory first, and tells the Service later.
  const waiting = services.find(
    (service) =>
      wantsLoadBalancer(service) &&
      handles(service) &&
      portsOf(service).length === 0 &&
      service.addresses.length === 0,
  );

  const pooled = (resource: Resource, port: Resource): Suspect => {
    const { subnets = [] } = port;
    const isExclusive = subnets.length > 0 && subnets.every((id) => exclusiveSubnets.includes(id));
    const addresses = addressesOn(port.id);
    return {
      resource,
      owner: undefined,
      leak: 'no Service refers to its port',
      bound: [port, ...addresses],
      tags: [port, ...addresses].flatMap(({ tags = [] }) => tags),
      taken: addresses.every(isMarked) ? takerOf(port) : "its port has someone else's floating IP",
      discredited: isExclusive
        ? waiting && `the controller may be giving it to Service ${fullName(waiting)}`
        : `another cluster may use it: subnet ${subnets.join(', ')} is not in --exclusive-subnets`,
      idleFor: 2 * cleanupPeriod,
    };
  };

  return resources.filter(isMarked).flatMap((resource): Suspect | [] => {
    if (resource.kind === PORT) return pooled(resource, resource);
    if (resource.kind !== FLOATING_IP) return [];
    const [port] = portById(resource.parent);
    if (port && isMarked(port)) return pooled(resource, port);
    // The controller makes an address together with its port and never reattaches one, so a loose one serves no cluster.
    const loose = { resource, owner: undefined, leak: 'its port is gone' };
    return resource.parent === undefined
      ? {
          ...loose,
          runawayRemedy:
            'Check whether the ch-k8s-lbaas controller keeps restarting; scaling it to 0 stops it.',
        }
      : { ...loose, taken: `it is attached to port ${resource.parent}` };
  });
}
