import type { Server } from '../openstack/servers.js';
import type { KubeClient } from './client.js';

export const NODES = '/api/v1/nodes';

/** The object that a kubelet and the cloud's node controller would write. Nothing runs on it. */
export async function registerNode(api: KubeClient, { name, address, serverId }: Server): Promise<void> {
  if (await api.find(`${NODES}/${name}`)) return;
  await api.create(NODES, {
    metadata: { name },
    spec: { providerID: `openstack:///${serverId}` },
    status: {
      addresses: [{ type: 'InternalIP', address }],
      conditions: [{ type: 'Ready', status: 'True' }],
    },
  });
}

/** Leaves the cluster with exactly these Nodes. Those that it has already keep their age. */
export async function setNodes(api: KubeClient, servers: Server[]): Promise<void> {
  for (const server of servers) await registerNode(api, server);
  for (const { metadata } of await api.list(NODES))
    if (!servers.some(({ name }) => name === metadata.name)) await api.delete(`${NODES}/${metadata.name}`);
}
