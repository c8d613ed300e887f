import { randomUUID } from 'node:crypto';
import type { FloatingIp, NeutronResource, Port, SecurityGroup } from '../../resources.js';
import type { Site } from '../../site.js';
import { canSee, type Caller, type Fields, type Refusal } from '../http.js';
import { cloudTime, type SimulatorOptions } from '../options.js';
import { Table } from '../table.js';

export type Rule = NeutronResource & Fields & { security_group_id: string };
export type Subnet = NeutronResource & { name: string; network_id: string; cidr: string; ip_version: number };
export type Net = NeutronResource & { name: string; subnets: string[]; 'router:external': boolean };

const now = (options: SimulatorOptions) =>
  cloudTime(options)
    .toISOString()
    .replace(/\.\d+Z$/, 'Z');

/** The fields that every Neutron resource starts with. */
export function newResource(
  options: SimulatorOptions,
  projectId: string,
  description: unknown = '',
): NeutronResource {
  return {
    id: randomUUID(),
    tenant_id: projectId,
    project_id: projectId,
    description: String(description),
    tags: [],
    revision_number: 1,
    created_at: now(options),
    updated_at: now(options),
  };
}

/** Changes a row as a new revision. */
export function revise<Row extends NeutronResource>(
  options: SimulatorOptions,
  table: Table<Row>,
  row: Row,
  changes: object,
): Row {
  return table.update(row, {
    ...changes,
    revision_number: row.revision_number + 1,
    updated_at: now(options),
  } as Row);
}

/** Another project's row is not found, exactly as a missing one is. */
export function lookUp<Row extends NeutronResource>(
  table: Table<Row>,
  caller: Caller,
  id: unknown,
  notFound: (id: unknown) => Refusal,
): Row {
  const row = table.get(id);
  if (!row || !isVisible(caller, row)) throw notFound(id);
  return row;
}

export const isVisible = (caller: Caller, row: { tenant_id: string }): boolean =>
  canSee(caller, row) || ('router:external' in row && row['router:external'] === true);

/** Neutron's database for one region. */
export class Network {
  readonly floatingIps = new Table<FloatingIp>(
    'project_id',
    'port_id',
    'floating_ip_address',
    'description',
    'tags',
  );
  readonly ports = new Table<Port>('project_id', 'name', 'device_id', 'security_groups', 'tags', 'fixed_ips');
  readonly securityGroups = new Table<SecurityGroup>('project_id', 'name', 'tags');
  readonly rules = new Table<Rule>('security_group_id', 'remote_group_id');
  readonly networks = new Table<Net>();
  readonly subnets = new Table<Subnet>('network_id');
  readonly routerId = randomUUID();
  /** For each port, the floating IPs that forward to it. */
  readonly forwardedFrom = new Map<string, FloatingIp[]>();
  private readonly hostsUsed = new Map<string, number>();
  private readonly addressesUsed = new Set<string>();

  constructor(
    site: Site,
    readonly options: SimulatorOptions,
  ) {
    // A range reserved for benchmarks (RFC 2544), so it is nobody's real address.
    this.addNetwork('public', 'admin', site.publicNetworkId, randomUUID(), '198.18.0.0/16');
    for (const { projectId, networkId, subnetId } of [site.accounts.demo, site.accounts.other]) {
      this.addNetwork('private', projectId, networkId, subnetId, '10.0.0.0/16');
      this.securityGroups.insert({
        ...newResource(this.options, projectId, 'Default security group'),
        name: 'default',
      });
    }
  }

  /** Takes the wanted address or else a fresh one. Returns nothing if the wanted one is taken. */
  allocate(subnet: Subnet, wanted?: string): string | undefined {
    const address = wanted ?? this.nextAddress(subnet);
    const key = `${subnet.id} ${address}`;
    if (this.addressesUsed.has(key)) return wanted ? undefined : this.allocate(subnet);
    this.addressesUsed.add(key);
    return address;
  }

  release(subnetId: string, address: string): void {
    this.addressesUsed.delete(`${subnetId} ${address}`);
  }

  /** Never repeats itself, so that a test cannot mistake a new address for one that survived. */
  private nextAddress(subnet: Subnet): string {
    const host = (this.hostsUsed.get(subnet.id) ?? 9) + 1;
    this.hostsUsed.set(subnet.id, host);
    if (host >= 0xffff) throw new Error(`${subnet.cidr} has run out of fresh addresses`);
    return subnet.cidr.replace('0.0/16', `${host >> 8}.${host & 0xff}`);
  }

  private addNetwork(name: string, projectId: string, id: string, subnetId: string, cidr: string): void {
    const external = { 'router:external': name === 'public' };
    this.networks.insert({
      ...newResource(this.options, projectId),
      id,
      name,
      subnets: [subnetId],
      ...external,
    });
    this.subnets.insert({
      ...newResource(this.options, projectId),
      id: subnetId,
      name,
      network_id: id,
      cidr,
      ip_version: 4,
    });
  }
}
