import type { Server } from '../openstack/servers.js';

/** The `listeners` with which the controller creates the load balancer of this name, on these Nodes. */
export function listenersFor(name: string, nodes: Pick<Server, 'name' | 'address'>[], subnetId: string) {
  const protocol = 'TCP';
  const default_pool = {
    name: `pool_0_${name}`.slice(0, 255),
    protocol,
    lb_algorithm: 'ROUND_ROBIN',
    members: nodes.map(({ name, address }) => ({ name, address, protocol_port: 30080, subnet_id: subnetId })),
  };
  return [
    { name: `listener_0_${name}`.slice(0, 255), protocol, protocol_port: 80, tags: [name], default_pool },
  ];
}
