import type { Resource } from '../../clouds/cloud.js';
import {
  FLOATING_IP,
  LISTENER,
  LOAD_BALANCER,
  POOL,
  PORT,
  SECURITY_GROUP,
} from '../../clouds/openstack/kinds.js';
import type { Backends, Mark, OrphanHints, Part, Unit } from '../../ownership/unit.js';
import { unique } from '../../support/values.js';
import { indexBy, NOT_THE_CONTROLLERS, type Index } from '../convention.js';
import {
  addressMark,
  balancerMark,
  CLUSTER_ID_PREFIX,
  describedCluster,
  groupMark,
  isBoundTo,
  isCutShort,
  isEdited,
  isReleasable,
  listenerMark,
  madeFor,
  NAME_PREFIX,
  nameMark,
  namesIn,
  ownerInName,
  tenantsOf,
} from './marks.js';
import { groupUnits } from './security-groups.js';

export function readUnits(resources: readonly Resource[]): Unit[] {
  const project = new Project(resources);
  const ofKind = (wanted: string): Resource[] => resources.filter(({ kind }) => kind === wanted);
  const balancers = ofKind(LOAD_BALANCER).map((balancer) => project.balancer(balancer));
  const ports = ofKind(PORT).flatMap((port) => project.leftoverPort(port) ?? []);
  const placed = new Set(
    [...balancers, ...ports].flatMap(({ parts }) => parts.map(({ resource }) => resource)),
  );
  const unplaced = (kind: string): Resource[] => ofKind(kind).filter((resource) => !placed.has(resource));
  return [
    ...balancers,
    ...ports,
    ...unplaced(FLOATING_IP).map((address) => project.loneAddress(address)),
    ...unplaced(LISTENER).map(strandedListener),
    ...groupUnits(resources, balancers),
  ];
}

class Project {
  private readonly portById: Index;
  private readonly balancersUsing: Index;
  private readonly listenersOf: Index;
  private readonly poolsBy: Index;
  private readonly addressesOn: Index;
  private readonly groupsOf: Index;

  constructor(resources: readonly Resource[]) {
    this.portById = indexBy(resources, PORT, ({ id }) => id);
    this.balancersUsing = indexBy(resources, LOAD_BALANCER, ({ id, uses = [] }) => [id, ...uses]);
    this.listenersOf = indexBy(resources, LISTENER, ({ parent }) => parent);
    this.poolsBy = indexBy(resources, POOL, ({ id, parent }) => [id, parent]);
    this.addressesOn = indexBy(resources, FLOATING_IP, ({ parent }) => parent);
    this.groupsOf = indexBy(resources, SECURITY_GROUP, (group) => namesIn(groupMark(group)));
  }

  balancer(balancer: Resource): Unit {
    const { id, uses, children = [] } = balancer;
    const [ports, listeners] = [this.portById(uses), this.listenersOf(id)];
    const named = listeners.flatMap((listener) => listener.uses ?? []);
    const pools = this.poolsBy([id, ...named, ...children.map((child) => child.id)]);
    const mark = balancerMark(balancer);
    const tags = [balancer, ...ports, ...listeners].flatMap((each) => each.tags ?? []);
    const sharers = unique([...tags, ...listeners.flatMap(sharerOf)])
      .filter((text) => text.startsWith(NAME_PREFIX))
      .map((text) => ({ ...nameMark(text), text }));
    const releasedAfter = tenantsOf(balancer);
    const head: Part = {
      ...marked(balancer, 'core', mark),
      nameUnder: renamer(balancer, mark),
      tagBearer: ports[0],
      releasedAfter,
      taken: mark && isEdited(balancer, mark) ? 'its load balancer has a new name or description' : undefined,
    };
    return {
      parts: [
        head,
        ...ports.map((port) => vipPort(port, id, releasedAfter)),
        ...listeners.map((listener) => this.listener(listener, balancer)),
        ...this.addressesOn(uses).map((address) => ({
          ...addressPart(address, mark),
          releasedAfter: isReleasable(address) ? releasedAfter : undefined,
        })),
      ],
      pools,
      sharers,
      backends: backendsOf(pools, named, balancer),
      addedTo: mark && additionTo(listeners, pools, [mark, ...sharers]),
      markedForCluster: tags
        .find((tag) => tag.startsWith(CLUSTER_ID_PREFIX))
        ?.slice(CLUSTER_ID_PREFIX.length),
      companions: this.groupsOf([mark, ...sharers].flatMap(namesIn)),
      asOrphan: { ...hintsFor(mark), madeIn: describedCluster(balancer) },
    };
  }

  /** A VIP port that has outlived its load balancer. */
  leftoverPort(port: Resource): Unit | undefined {
    const balancerId = madeFor(port);
    if (balancerId === undefined || this.balancersUsing([balancerId, port.id]).length > 0) return undefined;
    return {
      parts: [
        { ...vipPort(port, balancerId), isCascaded: false },
        ...this.addressesOn(port.id).map((address) => addressPart(address)),
      ],
      asOrphan: { leak: 'its load balancer is gone' },
    };
  }

  /** An address that is attached to nothing, or to a port that no load balancer has. */
  loneAddress(address: Resource): Unit {
    const part = addressPart(address);
    const { parent: port } = address;
    if (port !== undefined) {
      const device = this.portById(port)[0]?.parent;
      const attachedTo = { port, isBound: device !== undefined };
      return { parts: [{ ...part, attachedTo }], asOrphan: hintsFor(part.mark) };
    }
    const runawayRemedy =
      `Read the Events of Service ${part.mark?.service ?? 'that it names'} and the cloud controller's log. ` +
      'Stopping the controller, or whatever keeps recreating the Service, stops it.';
    const leak = 'it is attached to nothing, and its Service is gone or has another address';
    return { parts: [part], asOrphan: { ...hintsFor(part.mark), leak, runawayRemedy } };
  }

  private listener(listener: Resource, balancer: Resource): Part {
    const mark = listenerMark(listener);
    const tagged = (listener.tags ?? []).flatMap((tag) => nameMark(tag) ?? []);
    const isAsNamed = tagged.every(
      ({ cluster, service }) => cluster === mark?.cluster && service === mark?.service,
    );
    return {
      ...marked(listener, 'listener', mark),
      nameUnder: renamer(listener, mark),
      isCascaded: true,
      // The controller finds a listener by its tag, whatever it has been renamed to.
      releasedAfter: isAsNamed ? undefined : tagged,
      backends: backendsOf(this.poolsBy(listener.uses), listener.uses ?? [], balancer),
    };
  }
}

const marked = (resource: Resource, role: Part['role'], mark: Mark | undefined): Part =>
  mark ? { resource, role, mark } : { resource, role, brought: NOT_THE_CONTROLLERS };

/** A listener's name can be cut short where the tag of the same Service is whole. */
const sharerOf = (listener: Resource): string | [] =>
  isCutShort(listener.name) && listener.tags?.some(nameMark) ? [] : (ownerInName(listener) ?? []);

/** Since v1.30, a controller rewrites the cluster name in whatever a Service's load-balancer-id points at. */
function renamer({ name }: Resource, { cluster, uidName }: Mark = {}): Part['nameUnder'] {
  if (cluster === undefined || uidName !== undefined) return undefined;
  return (other) => name.replace(`${NAME_PREFIX}${cluster}_`, () => `${NAME_PREFIX}${other}_`);
}

function vipPort(port: Resource, balancerId: string, releasedAfter?: Mark[]): Part {
  const isBound = isBoundTo(port, balancerId);
  if (madeFor(port) !== balancerId && !isBound)
    return { resource: port, role: 'core', brought: 'the user made it' };
  const isAsMade = madeFor(port) === balancerId && (isBound || port.parent === undefined);
  const taken = isAsMade ? undefined : `port ${port.id} has a new name or device`;
  return { resource: port, role: 'core', isCascaded: true, taken, releasedAfter };
}

/** The oldest releases, which name load balancers by UID, left an address's description empty. */
function addressPart(address: Resource, balancer?: Mark): Part {
  if (address.description === '' && balancer?.uidName) return { resource: address, role: 'address' };
  const mark = addressMark(address);
  const taken = mark && isEdited(address, mark) ? 'it has a new description' : undefined;
  return { ...marked(address, 'address', mark), taken };
}

/** A member that names no subnet is reached from the load balancer's own. */
function backendsOf(
  pools: Resource[],
  named: readonly string[],
  { subnets: [subnet] = [] }: Resource,
): Backends {
  // A pool that a listener names and no read has shown may have any members.
  if (!named.every((id) => pools.some((pool) => pool.id === id))) return 'unread';
  if (pools.some(({ members, backends }) => members?.length !== 0 && !backends)) return 'unread';
  return pools.flatMap(({ backends = [] }) =>
    backends.map((each) => (each.subnet ? each : { ...each, subnet })),
  );
}

function additionTo(listeners: Resource[], pools: Resource[], marks: [Mark, ...Mark[]]): string | undefined {
  const [{ uidName }] = marks;
  // The oldest releases gave their listeners no names.
  const areNamed = uidName === undefined || listeners.some(({ name }) => name !== '');
  if (areNamed && !listeners.every(ownerInName)) return 'it has a listener that the controller did not make';
  // The controller sends all of a pool's traffic to one node port.
  const hasOddMember = pools.some(({ backends = [] }) => unique(backends.map(({ port }) => port)).length > 1);
  if (hasOddMember) return 'it has a member that the controller did not make';
  const isControllers = (pool: Resource): boolean => {
    const owner = ownerInName(pool);
    // Some releases gave a listener's pool no name, or one such as TCP_80_pool.
    if (!owner)
      return /^([A-Z_]+\d+_pool)?$/.test(pool.name) && listeners.some(({ uses }) => uses?.[0] === pool.id);
    // A takeover changes the cluster's name in the pools first, so only the Service is compared.
    const service = uidName || isCutShort(pool.name) ? undefined : nameMark(owner)?.service;
    return service === undefined || marks.some((mark) => mark.service === service);
  };
  return pools.every(isControllers) ? undefined : 'it has a pool that the controller did not make or name';
}

const hintsFor = (mark: Mark | undefined): OrphanHints => ({
  ambiguous: mark?.cluster === undefined ? 'its marks name no cluster' : undefined,
  untied: (mark?.service ?? mark?.uidName) ? undefined : 'its marks name no Service that can be checked',
});

/** The OVN provider can report a load balancer as deleted and leave its listeners, which Octavia then never changes. */
const strandedListener = (listener: Resource): Unit => ({
  parts: [marked(listener, 'listener', listenerMark(listener))],
  stranded: "its load balancer is gone, so only the cloud's operator can remove it",
});
