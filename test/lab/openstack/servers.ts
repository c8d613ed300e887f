import type { CloudClient } from './client.js';
import type { Port } from './resources.js';

/** A machine that a Kubernetes Node stands for. The lab has no Nova, so its port is all there is of it. */
export interface Server {
  name: string;
  address: string;
  serverId: string;
}

const ID_PREFIX = '00000000-0000-4000-beef-';

/** Its address is far beyond those that the cloud hands out first. */
export const server = (number: number): Server => ({
  name: `node-${number}`,
  address: `10.0.2.${number}`,
  serverId: ID_PREFIX + String(number).padStart(12, '0'),
});

/** The first cluster's Node. Its port is always there. */
export const NODE = server(1);

export const isServerPort = (port: Port) => port.device_id.startsWith(ID_PREFIX);

export const portOf = async (client: CloudClient, { serverId }: Server): Promise<Port | undefined> =>
  (await client.ports.list({ device_id: serverId }))[0];

export async function boot(client: CloudClient, machine: Server): Promise<Port> {
  return (
    (await portOf(client, machine)) ??
    client.createPort({
      name: machine.name,
      device_id: machine.serverId,
      device_owner: 'compute:nova',
      fixed_ips: [{ ip_address: machine.address }],
    })
  );
}
