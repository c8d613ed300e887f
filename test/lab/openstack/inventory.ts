import type { CloudClient } from './client.js';
import type { FloatingIp, Listener, LoadBalancer, Monitor, Pool, Port, SecurityGroup } from './resources.js';
import { isServerPort, NODE } from './servers.js';

/** Everything in a project but its fixtures: the router's ports, the Nodes' ports and the default group. */
export interface Inventory {
  loadBalancers: LoadBalancer[];
  listeners: Listener[];
  pools: Pool[];
  monitors: Monitor[];
  floatingIps: FloatingIp[];
  ports: Port[];
  securityGroups: SecurityGroup[];
}

export const EMPTY_INVENTORY: Inventory = {
  loadBalancers: [],
  listeners: [],
  pools: [],
  monitors: [],
  floatingIps: [],
  ports: [],
  securityGroups: [],
};

const isFixture = (port: Port) => isServerPort(port) || port.device_owner.startsWith('network:');

export async function takeInventory(client: CloudClient): Promise<Inventory> {
  const [loadBalancers, listeners, pools, monitors, floatingIps, ports, groups] = await Promise.all([
    client.loadBalancers.list(),
    client.listeners.list(),
    client.pools.list(),
    client.monitors.list(),
    client.floatingIps.list(),
    client.ports.list(),
    client.securityGroups.list(),
  ]);
  return {
    loadBalancers,
    listeners,
    pools,
    monitors,
    floatingIps,
    ports: ports.filter((port) => !isFixture(port)),
    securityGroups: groups.filter((group) => group.name !== 'default'),
  };
}

/** Deletes all that the inventory lists and every server but the first, each thing before what it would block. */
export async function emptyProject(client: CloudClient): Promise<void> {
  const found = await takeInventory(client);
  await Promise.all(found.loadBalancers.map(({ id }) => client.deleteLoadBalancer(id)));
  // A port takes its port forwardings with it, which frees their floating IPs.
  for (const { id } of found.ports) await client.ports.delete(id);
  for (const { id } of found.floatingIps) await client.floatingIps.delete(id);
  for (const port of (await client.ports.list()).filter(isServerPort))
    if (port.device_id !== NODE.serverId) await client.ports.delete(port.id);
  if (found.securityGroups.length === 0) return;

  const doomed = new Set(found.securityGroups.map(({ id }) => id));
  for (const port of (await client.ports.list()).filter(isServerPort)) {
    const remaining = port.security_groups.filter((id) => !doomed.has(id));
    await client.ports.update(port.id, { security_groups: remaining });
  }
  for (const id of doomed) await client.securityGroups.delete(id);
}
