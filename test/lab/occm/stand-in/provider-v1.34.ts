import type { Listener, LoadBalancer } from '../../openstack/resources.js';
import { ANNOTATIONS } from '../controller.js';
import { ensureAddress, floatingIpOn, isDisposable } from './floating-ip.js';
import {
  deleteListeners,
  ensureListeners,
  listenersOf,
  nestedListeners,
  serves,
  updateMembers,
} from './listeners.js';
import { change, creationFields, deleteAndWait, findByName, untilSettled } from './load-balancer.js';
import { NAME_PREFIX } from './names.js';
import type { Provider, Sync } from './provider.js';
import { renameIfStale } from './rename.js';
import { deleteSecurityGroup, ensureSecurityGroup } from './security-group.js';
import { annotation, isSet } from './service.js';

const MAX_SHARERS = 2;

const serviceTags = ({ tags = [] }: LoadBalancer) => tags.filter((tag) => tag.startsWith(NAME_PREFIX));

export const providerV134: Provider = {
  async exists(sync) {
    const loadBalancer = await find(sync);
    if (loadBalancer) await floatingIpOn(sync, loadBalancer);
    return loadBalancer !== undefined;
  },

  async ensure(sync) {
    const { cloud, service, names, annotations } = sync;
    const annotatedId = annotation(service, ANNOTATIONS.id);
    const existing = annotatedId ? await join(sync, annotatedId) : await findByName(sync);
    const loadBalancer = existing ?? (await create(sync));
    const { id, tags = [], provisioning_status: status } = loadBalancer;
    // Whatever bears the name is adopted, even if an earlier Service or another cluster made it.
    const isOwner = !annotatedId || loadBalancer.name === names.loadBalancer;

    annotations[ANNOTATIONS.id] = id;
    if (status !== 'ACTIVE') throw new Error(`load balancer ${id} is not ACTIVE, current status: ${status}`);
    const listeners = await listenersOf(sync, id);
    if (existing) await syncListeners(sync, id, listeners, isOwner);

    const address = await ensureAddress(sync, loadBalancer, isOwner);
    annotations[ANNOTATIONS.address] = address;
    // A sharer's tag comes last, so for a while only its listeners show that it is there.
    if (!tags.includes(names.loadBalancer)) {
      await change(sync, id, cloud.loadBalancers.update(id, { tags: [...tags, names.loadBalancer] }));
    }
    await (sync.manageSecurityGroups ? ensureSecurityGroup(sync) : deleteSecurityGroup(sync));

    const hostname = annotation(service, ANNOTATIONS.hostname);
    return hostname ? { hostname } : { ip: address, ipMode: 'VIP' };
  },

  async update(sync) {
    const loadBalancer = await find(sync);
    if (!loadBalancer) throw new Error(`no load balancer ${sync.names.loadBalancer}`);
    await updateMembers(sync, loadBalancer.id);
    if (sync.manageSecurityGroups) await ensureSecurityGroup(sync);
  },

  async ensureDeleted(sync) {
    const loadBalancer = await find(sync);
    // With the load balancer gone, nothing else is looked for: the floating IP and the group stay.
    if (!loadBalancer) return;
    const { id, name, provisioning_status: status } = loadBalancer;
    if (status.startsWith('PENDING')) throw new Error(`load balancer ${id} is in immutable status ${status}`);

    const isShared = serviceTags(loadBalancer).some((tag) => tag !== sync.names.loadBalancer);
    // A legacy name fails this test too, and is taken for a user's.
    if (name.startsWith(NAME_PREFIX) && !isShared) await destroy(sync, loadBalancer);
    else await leave(sync, loadBalancer);
    await deleteSecurityGroup(sync);
  },
};

function find(sync: Sync): Promise<LoadBalancer | undefined> {
  const id = annotation(sync.service, ANNOTATIONS.id);
  return id ? sync.cloud.loadBalancers.find(id) : findByName(sync);
}

async function create(sync: Sync): Promise<LoadBalancer> {
  const { id } = await sync.cloud.loadBalancers.create({
    ...creationFields(sync),
    provider: 'amphora',
    tags: [sync.names.loadBalancer],
    listeners: nestedListeners(sync),
  });
  const loadBalancer = await untilSettled(sync, id);
  if (loadBalancer.provisioning_status === 'ACTIVE') return loadBalancer;
  await deleteAndWait(sync, id, { cascade: true });
  throw new Error(`loadbalancer ${id} has gone into ERROR state; it was deleted and will be retried`);
}

/** The annotation is never dropped, so once its load balancer is gone every pass fails here. */
async function join(sync: Sync, id: string): Promise<LoadBalancer> {
  const found = await sync.cloud.loadBalancers.find(id);
  if (!found) throw new Error(`failed to get load balancer ${id}`);
  const loadBalancer = await renameIfStale(sync, found);
  if (loadBalancer.name === sync.names.loadBalancer) return loadBalancer;

  const users = serviceTags(loadBalancer);
  if (!users.includes(sync.names.loadBalancer) && users.length >= MAX_SHARERS) {
    throw new Error(`load balancer ${id} already shared with ${users.length} Services`);
  }
  if (isSet(sync.service, ANNOTATIONS.internal))
    throw new Error('internal Service cannot share a load balancer');
  return loadBalancer;
}

async function syncListeners(sync: Sync, id: string, listeners: Listener[], isOwner: boolean): Promise<void> {
  const tag = sync.names.loadBalancer;
  const isOurs = ({ tags = [] }: Listener) => tags.includes(tag) || (isOwner && tags.length === 0);
  const isWanted = (listener: Listener) => sync.service.spec.ports.some((port) => serves(listener, port));

  const clash = listeners.find((listener) => isWanted(listener) && !isOurs(listener));
  if (clash) throw new Error(`the listener port ${clash.protocol_port} already exists`);
  await ensureListeners(sync, id, listeners, [tag]);
  const obsolete = listeners.filter((listener) => isOurs(listener) && !isWanted(listener));
  await deleteListeners(sync, id, obsolete);
}

async function destroy(sync: Sync, loadBalancer: LoadBalancer): Promise<void> {
  const floatingIp = await floatingIpOn(sync, loadBalancer);
  if (floatingIp && isDisposable(sync, floatingIp)) await sync.cloud.floatingIps.delete(floatingIp.id);
  await deleteAndWait(sync, loadBalancer.id, { cascade: true });
}

/** Takes the Service's listeners and tag off a load balancer that stays. */
async function leave(sync: Sync, { id, tags = [] }: LoadBalancer): Promise<void> {
  const tag = sync.names.loadBalancer;
  const ours = (await listenersOf(sync, id)).filter(
    (listener) =>
      listener.tags?.includes(tag) && sync.service.spec.ports.some((port) => serves(listener, port)),
  );
  await deleteListeners(sync, id, ours);
  if (!tags.includes(tag)) return;
  const remaining = tags.filter((each) => each !== tag);
  await change(
    sync,
    id,
    sync.cloud.loadBalancers.update(id, { tags: remaining.length > 0 ? remaining : [''] }),
  );
}
