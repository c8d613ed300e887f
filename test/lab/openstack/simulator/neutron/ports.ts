import { randomBytes } from 'node:crypto';
import type { Port } from '../../resources.js';
import { pick, type Caller, type Fields } from '../http.js';
import type { Kind } from './collection.js';
import { neutronError, NOT_FOUND } from './errors.js';
import { detachFromPort } from './floating-ips.js';
import { lookUp, newResource, revise, type Network } from './network.js';

const WRITABLE = [
  'name',
  'description',
  'device_id',
  'device_owner',
  'admin_state_up',
  'security_groups',
  'allowed_address_pairs',
  'port_security_enabled',
];

export function portKind(network: Network): Kind<Port> {
  return {
    path: 'ports',
    table: network.ports,
    filterable: ['name', 'network_id', 'device_id', 'device_owner', 'security_groups', 'fixed_ips', 'status'],
    notFound: NOT_FOUND.port,
    create: (caller, fields) => createPort(network, caller, fields),
    update: (caller, row, fields) =>
      void revise(network.options, network.ports, row, writableFields(network, caller, fields)),
    remove: (row) => removePort(network, row),
  };
}

/** Anything else is dropped without a word, tags included. */
function writableFields(network: Network, caller: Caller, fields: Fields): Fields {
  for (const id of (fields.security_groups ?? []) as string[]) {
    lookUp(network.securityGroups, caller, id, NOT_FOUND.securityGroup);
  }
  return pick(fields, WRITABLE);
}

export function createPort(network: Network, caller: Caller, fields: Fields): Port {
  const given = writableFields(network, caller, fields);
  const parent = lookUp(network.networks, caller, fields.network_id, NOT_FOUND.network);
  const subnet = lookUp(network.subnets, caller, parent.subnets[0], NOT_FOUND.subnet);
  const wanted = (fields.fixed_ips ?? [{}]) as Partial<Port['fixed_ips'][0]>[];
  const fixedIps = wanted.map(({ ip_address }) => {
    const address = network.allocate(subnet, ip_address);
    if (address) return { subnet_id: subnet.id, ip_address: address };
    const message = `IP address ${ip_address} already allocated in subnet ${subnet.id}`;
    throw neutronError(409, 'IpAddressAlreadyAllocated', message);
  });
  const projectId = caller.projectId ?? '';
  const defaultGroups = network.securityGroups
    .where('name', 'default')
    .filter((g) => g.project_id === projectId);
  const port = {
    ...newResource(network.options, projectId),
    name: '',
    network_id: parent.id,
    mac_address: `fa:16:3e${randomBytes(3).toString('hex').replace(/../g, ':$&')}`,
    admin_state_up: true,
    status: 'DOWN',
    device_id: '',
    device_owner: '',
    fixed_ips: fixedIps,
    allowed_address_pairs: [],
    extra_dhcp_opts: [],
    security_groups: defaultGroups.map((group) => group.id),
    'binding:vnic_type': 'normal',
    port_security_enabled: true,
    ...given,
  };
  return network.ports.insert(port);
}

export function removePort(network: Network, port: Port): void {
  detachFromPort(network, port);
  for (const { subnet_id, ip_address } of port.fixed_ips) network.release(subnet_id, ip_address);
  network.ports.remove(port);
}
