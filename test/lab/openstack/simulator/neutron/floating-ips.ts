import { randomUUID } from 'node:crypto';
import type { FloatingIp, Port, PortForwarding } from '../../resources.js';
import { pick, route, type Caller, type Route } from '../http.js';
import { fieldsOf, refuseOtherFields, type Kind } from './collection.js';
import { neutronError, NOT_FOUND, notAuthorized } from './errors.js';
import { lookUp, newResource, revise, type Network } from './network.js';

const CREATE_FIELDS = ['floating_network_id', 'floating_ip_address', 'subnet_id', 'port_id', 'description'];
const PORT_DETAILS = [
  'name',
  'network_id',
  'mac_address',
  'admin_state_up',
  'status',
  'device_id',
  'device_owner',
];
const DETACHED = { port_id: null, router_id: null, fixed_ip_address: null };

export function floatingIpKind(network: Network): Kind<FloatingIp> {
  const table = network.floatingIps;

  function attachment(caller: Caller, portId: unknown, self?: FloatingIp) {
    if (!portId) return DETACHED;
    const port = lookUp(network.ports, caller, portId, NOT_FOUND.port);
    const fixedIp = port.fixed_ips[0]?.ip_address ?? null;
    const rival = table.where('port_id', port.id).find((other) => other !== self);
    if (rival) {
      const message =
        `Cannot associate floating IP with port ${port.id} using fixed IP ${fixedIp}, as that fixed IP ` +
        `already has a floating IP on external network ${rival.floating_network_id}.`;
      throw neutronError(409, 'FloatingIPPortAlreadyAssociated', message);
    }
    return { port_id: port.id, router_id: network.routerId, fixed_ip_address: fixedIp };
  }

  return {
    path: 'floatingips',
    table,
    filterable: [
      'floating_ip_address',
      'floating_network_id',
      'fixed_ip_address',
      'port_id',
      'router_id',
      'status',
    ],
    notFound: NOT_FOUND.floatingIp,

    derive(row) {
      const port = network.ports.get(row.port_id);
      return { port_details: port ? pick(port, PORT_DETAILS) : null };
    },

    create(caller, fields) {
      refuseOtherFields(fields, CREATE_FIELDS);
      // This is why a released address is lost for good: only an admin may ask for a particular one.
      if (!caller.projectId || (fields.floating_ip_address && !caller.isAdmin)) {
        throw notAuthorized('(rule:create_floatingip and rule:create_floatingip:floating_ip_address)');
      }
      if (table.count('project_id', caller.projectId) >= network.options.floatingIpQuota) {
        throw neutronError(409, 'OverQuota', "Quota exceeded for resources: ['floatingip'].");
      }
      const external = lookUp(network.networks, caller, fields.floating_network_id, NOT_FOUND.network);
      const [subnet] = network.subnets.where('network_id', external.id);
      if (!subnet || !external['router:external']) {
        throw neutronError(400, 'BadRequest', `Network ${external.id} is not a valid external network.`);
      }
      const attached = attachment(caller, fields.port_id);
      const address = network.allocate(subnet, fields.floating_ip_address as string | undefined);
      if (!address) throw neutronError(409, 'IpAddressAlreadyAllocated', 'IP address already allocated');
      return table.insert({
        ...newResource(network.options, caller.projectId, fields.description),
        ...attached,
        revision_number: 0,
        floating_ip_address: address,
        floating_network_id: external.id,
        status: 'DOWN',
        port_details: null,
        port_forwardings: [],
      });
    },

    update(caller, row, fields) {
      refuseOtherFields(fields, ['port_id', 'fixed_ip_address', 'description']);
      if (fields.port_id) refuseIfForwarding(row);
      // An empty body detaches, just as `port_id: null` does.
      const moves = 'port_id' in fields || Object.keys(fields).length === 0;
      revise(network.options, table, row, {
        ...pick(fields, ['description']),
        ...(moves && attachment(caller, fields.port_id, row)),
      });
    },

    remove(row) {
      refuseIfForwarding(row);
      table.remove(row);
      for (const { id } of network.subnets.where('network_id', row.floating_network_id)) {
        network.release(id, row.floating_ip_address);
      }
    },
  };
}

function refuseIfForwarding(row: FloatingIp): void {
  if (row.port_forwardings.length === 0) return;
  throw neutronError(
    409,
    'FipInUseByPortForwarding',
    `Floating IP ${row.id} in use by Port Forwarding resources.`,
  );
}

function dropForwardings(
  network: Network,
  row: FloatingIp,
  isDropped: (each: PortForwarding) => boolean,
): void {
  const remaining = row.port_forwardings.filter((each) => !isDropped(each));
  if (remaining.length === row.port_forwardings.length) return;
  revise(network.options, network.floatingIps, row, {
    port_forwardings: remaining,
    ...(remaining.length === 0 && DETACHED),
  });
}

/** A floating IP outlives its port, with nothing but its tags and description to say whose it was. */
export function detachFromPort(network: Network, port: Port): void {
  for (const row of network.floatingIps.where('port_id', port.id))
    revise(network.options, network.floatingIps, row, DETACHED);
  for (const row of network.forwardedFrom.get(port.id) ?? []) {
    dropForwardings(network, row, (each) => each.internal_port_id === port.id);
  }
  network.forwardedFrom.delete(port.id);
}

export function portForwardingRoutes(network: Network): Route[] {
  const find = (caller: Caller, id: string) => lookUp(network.floatingIps, caller, id, NOT_FOUND.floatingIp);
  return [
    route('GET', '/floatingips/*/port_forwardings', ({ caller }, id) => ({
      status: 200,
      json: { port_forwardings: find(caller, id).port_forwardings },
    })),
    route('POST', '/floatingips/*/port_forwardings', (request, id) => {
      const row = find(request.caller, id);
      const forwarding = { ...fieldsOf(request, 'port_forwarding'), id: randomUUID() } as PortForwarding;
      const port = lookUp(network.ports, request.caller, forwarding.internal_port_id, NOT_FOUND.port);
      if (row.port_id)
        throw neutronError(409, 'FloatingIPPortAlreadyAssociated', `Floating IP ${id} is in use.`);
      const forwardings = [...row.port_forwardings, forwarding];
      revise(network.options, network.floatingIps, row, {
        router_id: network.routerId,
        port_forwardings: forwardings,
      });
      network.forwardedFrom.set(port.id, [...(network.forwardedFrom.get(port.id) ?? []), row]);
      return { status: 201, json: { port_forwarding: forwarding } };
    }),
    route('DELETE', '/floatingips/*/port_forwardings/*', ({ caller }, id, forwardingId) => {
      dropForwardings(network, find(caller, id), (each) => each.id === forwardingId);
      return { status: 204 };
    }),
  ];
}
