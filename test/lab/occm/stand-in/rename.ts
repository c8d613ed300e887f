import type { LoadBalancer } from '../../openstack/resources.js';
import { listenersOf, poolOf } from './listeners.js';
import { change } from './load-balancer.js';
import { NAME_PREFIX, underCluster } from './names.js';
import type { Sync } from './provider.js';

/** After a change of cluster name, rewrites names and tags. Every description keeps the old name. */
export async function renameIfStale(sync: Sync, loadBalancer: LoadBalancer): Promise<LoadBalancer> {
  const { cloud, clusterName } = sync;
  const { id, name, tags = [] } = loadBalancer;
  const renamed = (old: string) => underCluster(old, clusterName);
  if (!name.startsWith(NAME_PREFIX) || renamed(name) === name) return loadBalancer;

  for (const listener of await listenersOf(sync, id)) {
    if (!listener.name.startsWith('listener_') || renamed(listener.name) === listener.name) continue;
    const pool = await poolOf(sync, id, listener);
    if (pool?.healthmonitor_id) {
      const monitor = await cloud.monitors.get(pool.healthmonitor_id);
      await change(sync, id, cloud.monitors.update(monitor.id, { name: renamed(monitor.name) }));
    }
    if (pool) await change(sync, id, cloud.pools.update(pool.id, { name: renamed(pool.name) }));
    const fields = { name: renamed(listener.name), tags: listener.tags?.map(renamed) };
    await change(sync, id, cloud.listeners.update(listener.id, fields));
  }
  await change(
    sync,
    id,
    cloud.loadBalancers.update(id, { name: sync.names.loadBalancer, tags: tags.map(renamed) }),
  );
  return cloud.loadBalancers.get(id);
}
