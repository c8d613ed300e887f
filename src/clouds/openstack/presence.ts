/** Whether a member's machine still exists. A server keeps its port while it is stopped, so the port stands for it. */
import { BlockList, isIPv6 } from 'node:net';
import type { Backend, Presence, Resource } from '../cloud.js';
import { failed } from '../transport.js';
import type { Api } from './api.js';
import { LOAD_BALANCER } from './kinds.js';
import { fetchRows } from './paging.js';
import { getRow, oddField } from './rest.js';
import { projectOf, type OccupantRow } from './rows.js';

interface Subnet {
  id: string;
  cidr: string;
  /** The ports on its network that this login sees. */
  ports: OccupantRow[];
  /** Why there may be others. */
  hidden: string | undefined;
}

/** Takes two requests for each subnet, however many members there are. */
export async function withPresence(api: Api, resources: readonly Resource[]): Promise<Resource[]> {
  const ids = resources.flatMap(({ subnets = [], backends = [], kind }) => [
    ...(kind === LOAD_BALANCER ? subnets : []),
    ...backends.flatMap(({ subnet }) => subnet ?? []),
  ]);
  const subnets = new Map<string | undefined, Subnet>();
  for (const id of new Set(ids)) subnets.set(id, await readSubnet(api, id));

  const homes = new Map(resources.map(({ id, subnets: [home] = [] }) => [id, subnets.get(home)]));
  return resources.map((resource) => {
    const { kind, id, parent = '', backends } = resource;
    if (kind === LOAD_BALANCER) return { ...resource, neighbours: serversOn(homes.get(id)) };
    // A member that names no subnet is reached from the load balancer's own.
    const checked = backends?.map((backend) => ({
      ...backend,
      presence: presenceOf(backend, subnets.get(backend.subnet) ?? homes.get(parent)),
    }));
    return checked ? { ...resource, backends: checked } : resource;
  });
}

/** Neutron shows all of a network's ports only to its owner. */
async function readSubnet({ send, collections, scope }: Api, id: string): Promise<Subnet> {
  const row = await getRow(send, collections.subnets(), id);
  if (!row) return { id, cidr: '', ports: [], hidden: `this project cannot see subnet ${id}` };
  const occupants = collections.occupants();
  const ports = await fetchRows(send, occupants, [['network_id', row.network_id]], (raw) => {
    const { data: port, error } = occupants.schema.safeParse(raw);
    if (port) return port.network_id === row.network_id ? port : undefined;
    throw failed({ failure: 'Neutron: cannot list ports' }, `one has an unreadable ${oddField(error)}`);
  });
  const isOwn = projectOf(row) === scope.project;
  return { id, cidr: row.cidr, ports, hidden: isOwn ? undefined : `subnet ${id} is another project's` };
}

const NO_SUBNET: Presence = { state: 'unknown', why: 'the cloud names no subnet' };

function presenceOf({ address = '' }: Backend, subnet: Subnet | undefined): Presence {
  if (!subnet) return NO_SUBNET;
  if (subnet.ports.some(({ addresses }) => addresses.includes(address))) return { state: 'present' };
  if (subnet.hidden) return { state: 'unknown', why: subnet.hidden };
  if (contains(subnet.cidr, address)) return { state: 'absent' };
  return { state: 'unknown', why: `${address} is routed to somewhere outside subnet ${subnet.id}` };
}

function serversOn(subnet: Subnet | undefined): Presence {
  if (!subnet) return NO_SUBNET;
  if (subnet.ports.some(({ isServers }) => isServers)) return { state: 'present' };
  return subnet.hidden ? { state: 'unknown', why: subnet.hidden } : { state: 'absent' };
}

function contains(cidr: string, address: string): boolean {
  const familyOf = (ip: string): 'ipv4' | 'ipv6' => (isIPv6(ip) ? 'ipv6' : 'ipv4');
  const [network = '', bits] = cidr.split('/');
  const range = new BlockList();
  range.addSubnet(network, Number(bits), familyOf(network));
  return range.check(address, familyOf(address));
}
