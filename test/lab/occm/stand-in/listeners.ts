import type { Fields } from '../../openstack/collection.js';
import type { Listener, Member, Pool } from '../../openstack/resources.js';
import { ANNOTATIONS } from '../controller.js';
import { change } from './load-balancer.js';
import type { Sync } from './provider.js';
import { isSet, type ServicePort } from './service.js';

type Backend = Pick<Member, 'name' | 'address' | 'protocol_port'>;

export const serves = (listener: Listener, port: ServicePort): boolean =>
  listener.protocol === port.protocol && listener.protocol_port === port.port;

export const listenersOf = ({ cloud }: Sync, id: string): Promise<Listener[]> =>
  cloud.listeners.list({ loadbalancer_id: id });

export async function poolOf({ cloud }: Sync, id: string, listener: Listener): Promise<Pool | undefined> {
  const pools = await cloud.pools.list({ loadbalancer_id: id });
  return pools.find((pool) => pool.listeners.some((each) => each.id === listener.id));
}

/** What one port of the Service needs. Only the listener is ever tagged. */
function partsFor(
  { service, nodes, names, subnetId }: Sync,
  port: ServicePort,
  index: number,
  tags?: string[],
) {
  const { protocol, nodePort } = port;
  const monitor = { name: names.part('monitor', index), type: 'TCP', delay: 5, timeout: 3, max_retries: 1 };
  return {
    listener: { name: names.part('listener', index), protocol, protocol_port: port.port, tags },
    pool: { name: names.part('pool', index), protocol, lb_algorithm: 'ROUND_ROBIN' },
    members: nodePort
      ? nodes.map(({ name, address }) => ({ name, address, protocol_port: nodePort, subnet_id: subnetId }))
      : [],
    monitor: isSet(service, ANNOTATIONS.healthMonitor) ? monitor : undefined,
  };
}

/** The listeners of a load balancer that is created whole, in one call. */
export function nestedListeners(sync: Sync): Fields[] {
  return sync.service.spec.ports.map((port, index) => {
    const { listener, pool, members, monitor } = partsFor(sync, port, index, [sync.names.loadBalancer]);
    return { ...listener, default_pool: { ...pool, members, healthmonitor: monitor } };
  });
}

/** Adds whatever the Service's ports lack, one write at a time. */
export async function ensureListeners(
  sync: Sync,
  id: string,
  existing: Listener[],
  tags?: string[],
): Promise<void> {
  const { cloud } = sync;
  const write = <Result>(call: Promise<Result>) => change(sync, id, call);

  for (const [index, port] of sync.service.spec.ports.entries()) {
    const parts = partsFor(sync, port, index, tags);
    const listener =
      existing.find((each) => serves(each, port)) ??
      (await write(cloud.listeners.create({ ...parts.listener, loadbalancer_id: id })));
    if (tags?.some((tag) => !listener.tags?.includes(tag)))
      await write(cloud.listeners.update(listener.id, { tags }));

    const pool =
      (await poolOf(sync, id, listener)) ??
      (await write(cloud.pools.create({ ...parts.pool, listener_id: listener.id })));
    await replaceMembers(sync, id, pool, parts.members);

    if (parts.monitor && !pool.healthmonitor_id) {
      await write(cloud.monitors.create({ ...parts.monitor, pool_id: pool.id }));
    } else if (!parts.monitor && pool.healthmonitor_id) {
      await write(cloud.monitors.delete(pool.healthmonitor_id));
    }
  }
}

/** Any other member goes, whoever added it. One that stays keeps its ID and its age. */
async function replaceMembers(sync: Sync, id: string, pool: Pool, wanted: Backend[]): Promise<void> {
  const members = sync.cloud.members(pool.id);
  const current = await members.list();
  const isSame = (a: Backend) => (b: Backend) =>
    a.address === b.address && a.protocol_port === b.protocol_port;
  for (const member of current) {
    const name = wanted.find(isSame(member))?.name;
    if (!name) await change(sync, id, members.delete(member.id));
    else if (name !== member.name) await change(sync, id, members.update(member.id, { name }));
  }
  for (const member of wanted)
    if (!current.some(isSame(member))) await change(sync, id, members.create(member));
}

export async function updateMembers(sync: Sync, id: string): Promise<void> {
  const listeners = await listenersOf(sync, id);
  const lacking = sync.service.spec.ports.find((port) => !listeners.some((each) => serves(each, port)));
  if (lacking)
    throw new Error(`loadbalancer ${id} does not contain required listener for port ${lacking.port}`);
  await ensureListeners(sync, id, listeners);
}

export async function deleteListeners(sync: Sync, id: string, listeners: Listener[]): Promise<void> {
  const { cloud } = sync;
  for (const listener of listeners) {
    const pool = await poolOf(sync, id, listener);
    if (pool?.healthmonitor_id) await change(sync, id, cloud.monitors.delete(pool.healthmonitor_id));
    if (pool) await change(sync, id, cloud.pools.delete(pool.id));
    await change(sync, id, cloud.listeners.delete(listener.id));
  }
}
