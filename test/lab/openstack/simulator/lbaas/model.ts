import { randomUUID } from 'node:crypto';
import type { Port, ProvisioningStatus } from '../../resources.js';
import { canSee, omit, type Caller, type Fields } from '../http.js';
import type { Network } from '../neutron/network.js';
import { createPort, removePort } from '../neutron/ports.js';
import { cloudTime, type SimulatorOptions } from '../options.js';
import type { PendingOperations } from '../pending.js';
import { Table } from '../table.js';
import { KINDS, type Dialect, type Kind, type Row } from './rows.js';

/** Fields of a request that create or name other rows. */
const STRUCTURE = ['listeners', 'default_pool', 'members', 'healthmonitor', 'listener_id'];

/** UTC, but without the Z that says so. */
const now = (options: SimulatorOptions) => cloudTime(options).toISOString().slice(0, 19);
const listOf = (value: unknown) => (value ?? []) as Fields[];

/** Load balancers and their parts. Every write makes the load balancer pending until the worker ends it. */
export class LoadBalancerModel {
  readonly tables: Record<Kind, Table<Row>> = {
    loadbalancer: new Table<Row>(
      'loadbalancer_id',
      'project_id',
      'name',
      'description',
      'tags',
      'vip_port_id',
      'vip_address',
    ),
    listener: new Table<Row>('loadbalancer_id', 'name', 'tags', 'default_pool_id'),
    pool: new Table<Row>('loadbalancer_id', 'name'),
    member: new Table<Row>('loadbalancer_id', 'pool_id'),
    healthmonitor: new Table<Row>('loadbalancer_id', 'pool_id'),
  };

  constructor(
    private readonly network: Network,
    private readonly pending: PendingOperations,
    private readonly dialect: Dialect,
  ) {}

  find(kind: Kind, caller: Caller, id: unknown): Row {
    const row = this.tables[kind].get(id);
    if (!row) throw this.dialect.notFound(kind, id);
    if (!canSee(caller, row)) throw this.dialect.forbidden(kind, id);
    return row;
  }

  partsOf(kind: Kind, loadBalancer: Row): Row[] {
    return this.tables[kind].where('loadbalancer_id', loadBalancer.id);
  }

  createLoadBalancer(caller: Caller, fields: Fields): Row {
    if (!caller.projectId) throw this.dialect.forbidden('loadbalancer', '');
    this.dialect.checkQuota(this.tables.loadbalancer.count('project_id', caller.projectId));
    const id = randomUUID();
    const port = this.vipPortFor(id, caller, fields);
    const owner = { loadbalancer_id: id, project_id: caller.projectId };
    const loadBalancer = this.insert('loadbalancer', owner, {
      provider: 'amphora',
      ...fields,
      id,
      vip_port_id: port.id,
      vip_network_id: port.network_id,
      vip_subnet_id: port.fixed_ips[0]?.subnet_id,
      vip_address: port.fixed_ips[0]?.ip_address,
    });
    for (const listener of listOf(fields.listeners)) this.insertListener(loadBalancer, listener);
    this.begin(loadBalancer, 'PENDING_CREATE');
    return loadBalancer;
  }

  createListener(caller: Caller, fields: Fields): Row {
    const loadBalancer = this.find('loadbalancer', caller, fields.loadbalancer_id);
    return this.change('listener', loadBalancer, () => {
      const isTwin = (other: Row) =>
        other.protocol === fields.protocol && other.protocol_port === fields.protocol_port;
      if (this.partsOf('listener', loadBalancer).some(isTwin)) {
        const where = `protocol ${fields.protocol} and protocol_port ${fields.protocol_port}`;
        throw this.dialect.refuse(409, `Another Listener on this Load Balancer is already using ${where}`);
      }
      return this.insertListener(loadBalancer, fields);
    });
  }

  createPool(caller: Caller, fields: Fields): Row {
    const listener = fields.listener_id ? this.find('listener', caller, fields.listener_id) : undefined;
    const parent = listener ?? this.find('loadbalancer', caller, fields.loadbalancer_id);
    return this.change('pool', parent, () => {
      if (listener?.default_pool_id) throw this.dialect.refuse(409, 'Listener already has a default pool.');
      const pool = this.insertPool(parent, fields);
      if (listener) this.tables.listener.update(listener, { default_pool_id: pool.id });
      return pool;
    });
  }

  createInPool(kind: 'member' | 'healthmonitor', pool: Row, fields: Fields): Row {
    return this.change(kind, pool, () => this.insert(kind, pool, { ...fields, pool_id: pool.id }));
  }

  replaceMembers(pool: Row, members: Fields[]): void {
    this.change('member', pool, () => {
      for (const old of this.tables.member.where('pool_id', pool.id))
        this.mark('member', old, 'PENDING_DELETE');
      for (const member of members) this.insert('member', pool, { ...member, pool_id: pool.id });
    });
  }

  /** A list of tags replaces the old one, and even an identical one makes the load balancer pending. */
  update(kind: Kind, row: Row, fields: Fields): void {
    this.change(kind, row, () => {
      this.tables[kind].update(row, { ...omit(fields, ['id']), provisioning_status: 'PENDING_UPDATE' });
    });
  }

  remove(kind: Kind, row: Row, cascade: boolean): void {
    const { dialect } = this;
    if (kind === 'pool' && !dialect.cascades && this.tables.healthmonitor.count('pool_id', row.id) > 0) {
      throw dialect.hasChildren(kind, row);
    }
    if (kind !== 'loadbalancer') return this.change(kind, row, () => this.mark(kind, row, 'PENDING_DELETE'));

    const hasChildren = this.partsOf('listener', row).length + this.partsOf('pool', row).length > 0;
    if (hasChildren && !(cascade && dialect.cascades)) throw dialect.hasChildren(kind, row);
    if (row.provisioning_status.startsWith('PENDING')) throw dialect.busy(kind, row);
    if (cascade && dialect.cascades && !this.network.options.cascade)
      throw dialect.refuse(501, `Provider '${row.provider}' does not support a requested option: cascade`);
    this.begin(row, 'PENDING_DELETE');
  }

  strandChildren(id: string): void {
    const loadBalancer = this.tables.loadbalancer.get(id);
    if (loadBalancer) this.erase('loadbalancer', loadBalancer);
  }

  eraseStranded(): void {
    for (const kind of KINDS) {
      for (const row of this.tables[kind].all())
        if (!this.tables.loadbalancer.get(row.loadbalancer_id)) this.erase(kind, row);
    }
  }

  private change<Result>(kind: Kind, part: Row, apply: () => Result): Result {
    const loadBalancer = this.tables.loadbalancer.get(part.loadbalancer_id);
    if (loadBalancer?.provisioning_status !== 'ACTIVE')
      throw this.dialect.busy(kind, loadBalancer ?? { ...part, id: part.loadbalancer_id });
    const result = apply();
    this.begin(loadBalancer, 'PENDING_UPDATE');
    return result;
  }

  private begin(loadBalancer: Row, status: ProvisioningStatus): void {
    if (status !== 'PENDING_CREATE') this.mark('loadbalancer', loadBalancer, status);
    this.pending.begin({ loadBalancer, finish: (hasFailed) => this.finish(loadBalancer, hasFailed) });
  }

  private finish(loadBalancer: Row, hasFailed: boolean): void {
    const isGoing = (row: Row | undefined) => row?.provisioning_status === 'PENDING_DELETE';
    // Children first, while their parents still show whether they are going.
    for (const kind of KINDS.toReversed()) {
      for (const row of this.partsOf(kind, loadBalancer)) {
        if (!hasFailed && [row, loadBalancer, this.tables.pool.get(row.pool_id)].some(isGoing))
          this.erase(kind, row);
        else if (row.provisioning_status.startsWith('PENDING'))
          this.mark(kind, row, hasFailed ? 'ERROR' : 'ACTIVE');
      }
    }
  }

  private mark(kind: Kind, row: Row, status: ProvisioningStatus): void {
    const health = status === 'ACTIVE' && { operating_status: 'ONLINE' };
    this.tables[kind].update(row, {
      provisioning_status: status,
      updated_at: now(this.network.options),
      ...health,
    });
  }

  private erase(kind: Kind, row: Row): void {
    this.tables[kind].remove(row);
    for (const listener of this.tables.listener.where('default_pool_id', row.id)) {
      this.tables.listener.update(listener, { default_pool_id: null });
    }
    // A port that the user brought stays, and so does its floating IP.
    const port = this.network.ports.get(row.vip_port_id);
    if (port?.device_owner === this.dialect.vipPort(row.id).device_owner) removePort(this.network, port);
  }

  private vipPortFor(id: string, caller: Caller, fields: Fields): Port {
    if (fields.vip_port_id) {
      const port = this.network.ports.get(fields.vip_port_id);
      if (port && canSee(caller, port)) return port;
      throw this.dialect.refuse(400, `Port ${fields.vip_port_id} not found.`);
    }
    const subnet = this.network.subnets.get(
      fields.vip_subnet_id ?? this.network.networks.get(fields.vip_network_id)?.subnets[0],
    );
    if (!subnet || !canSee(caller, subnet))
      throw this.dialect.refuse(400, `Subnet ${fields.vip_subnet_id} not found.`);
    return createPort(this.network, caller, {
      ...this.dialect.vipPort(id),
      network_id: subnet.network_id,
      admin_state_up: false,
      fixed_ips: [{ ip_address: fields.vip_address }],
    });
  }

  private insertListener(loadBalancer: Row, fields: Fields): Row {
    const pool = fields.default_pool
      ? this.insertPool(loadBalancer, fields.default_pool as Fields)
      : undefined;
    return this.insert('listener', loadBalancer, { default_pool_id: pool?.id ?? null, ...fields });
  }

  private insertPool(parent: Row, fields: Fields): Row {
    const pool = this.insert('pool', parent, fields);
    for (const member of listOf(fields.members)) this.insert('member', pool, { ...member, pool_id: pool.id });
    if (fields.healthmonitor)
      this.insert('healthmonitor', pool, { ...fields.healthmonitor, pool_id: pool.id });
    return pool;
  }

  private insert(kind: Kind, parent: Pick<Row, 'loadbalancer_id' | 'project_id'>, fields: Fields): Row {
    return this.tables[kind].insert({
      id: randomUUID(),
      name: '',
      description: '',
      tags: [],
      admin_state_up: true,
      ...omit(fields, STRUCTURE),
      loadbalancer_id: parent.loadbalancer_id,
      project_id: parent.project_id,
      tenant_id: parent.project_id,
      provisioning_status: 'PENDING_CREATE',
      operating_status: 'OFFLINE',
      created_at: now(this.network.options),
      updated_at: null,
    });
  }
}
