import type { z } from 'zod';
import { CloudError, type Resource, type Search } from '../cloud.js';
import { FLOATING_IP, LISTENER, LOAD_BALANCER, POOL, PORT, SECURITY_GROUP } from './kinds.js';
import { neutronNotFound, octaviaNotFound, type NotFoundTest } from './replies.js';
import * as rows from './rows.js';

/** One REST collection. */
export interface Collection<Row = Resource> {
  service: 'Neutron' | 'Octavia';
  url: string;
  /** In words, for messages. */
  kind: string;
  /** Wraps one row in a reply. With an `s`, it wraps a page. */
  key: string;
  schema: z.ZodType<Row>;
  isNotFound: NotFoundTest;
  projectFilter: 'project_id' | 'tenant_id';
  /** The searches that it supports, each with its query parameter. */
  filters: Partial<Record<Search['field'], string>>;
}

export interface LoadBalancing {
  api: 'octavia' | 'neutron-lbaas';
  root: string;
}

export interface Endpoints {
  neutron: string;
  /** Or why there is none. */
  loadBalancing: LoadBalancing | { missing: string };
}

export const LOAD_BALANCING_KINDS = [LOAD_BALANCER, LISTENER, POOL];

const COMMON_FILTERS = { id: 'id', description: 'description', tag: 'tags' };
const NAMED_FILTERS = { ...COMMON_FILTERS, name: 'name' };

/** Where each kind lives in one cloud. */
export class Collections {
  constructor(private readonly endpoints: Endpoints) {}

  of(kind: string): Collection {
    switch (kind) {
      case FLOATING_IP:
        return {
          ...this.network(kind, 'floatingip', 'FloatingIPNotFound'),
          schema: rows.FloatingIpRow,
          filters: { ...COMMON_FILTERS, address: 'floating_ip_address', parent: 'port_id' },
        };
      case PORT:
        return {
          ...this.network(kind, 'port', 'PortNotFound'),
          schema: rows.PortRow,
          filters: { ...NAMED_FILTERS, parent: 'device_id', address: 'fixed_ips', uses: 'security_groups' },
        };
      case SECURITY_GROUP:
        return {
          ...this.network(kind, 'security_group', 'SecurityGroupNotFound'),
          schema: rows.SecurityGroupRow,
          filters: NAMED_FILTERS,
        };
      case LOAD_BALANCER:
        return {
          ...this.loadBalancing(kind, 'loadbalancer', 'Load Balancer'),
          schema: rows.LoadBalancerRow,
          filters: { ...NAMED_FILTERS, address: 'vip_address', uses: 'vip_port_id' },
        };
      case LISTENER:
        return {
          ...this.loadBalancing(kind, 'listener', 'Listener'),
          schema: rows.ListenerRow,
          filters: { ...NAMED_FILTERS, parent: 'loadbalancer_id' },
        };
      case POOL:
        return {
          ...this.loadBalancing(kind, 'pool', 'Pool'),
          schema: rows.PoolRow,
          filters: { ...NAMED_FILTERS, parent: 'loadbalancer_id' },
        };
      default:
        throw new CloudError(`OpenStack has no resources of the kind "${kind}"`);
    }
  }

  serviceOf(kind: string): Collection['service'] {
    const { loadBalancing } = this.endpoints;
    const isInNeutron = 'api' in loadBalancing && loadBalancing.api === 'neutron-lbaas';
    return LOAD_BALANCING_KINDS.includes(kind) && !isInNeutron ? 'Octavia' : 'Neutron';
  }

  quotaUrl(project: string): string {
    return `${this.endpoints.neutron}/quotas/${encodeURIComponent(project)}/details`;
  }

  poolLinks(): Collection<rows.PoolLinksRow> {
    return { ...this.of(POOL), schema: rows.PoolLinksRow };
  }

  subnets(): Collection<rows.SubnetRow> {
    return { ...this.network('subnet', 'subnet', 'SubnetNotFound'), schema: rows.SubnetRow, filters: {} };
  }

  occupants(): Collection<rows.OccupantRow> {
    return { ...this.of(PORT), schema: rows.OccupantRow };
  }

  monitors(): Collection<unknown> {
    const location = this.loadBalancing('health monitor', 'healthmonitor', 'Health Monitor');
    return { ...location, schema: rows.IdentifiedRow, filters: {} };
  }

  private network(kind: string, key: string, errorType: string): Location {
    const url = `${this.endpoints.neutron}/${key.replace('_', '-')}s`;
    const isNotFound = neutronNotFound(errorType);
    return { service: 'Neutron', url, kind, key, isNotFound, projectFilter: 'project_id' };
  }

  private loadBalancing(kind: string, key: string, title: string): Location {
    const { loadBalancing } = this.endpoints;
    if ('missing' in loadBalancing)
      throw new CloudError(`Octavia: cannot read ${kind}s: ${loadBalancing.missing}`);
    const place = { url: `${loadBalancing.root}/lbaas/${key}s`, kind, key };
    return loadBalancing.api === 'octavia'
      ? { ...place, service: 'Octavia', isNotFound: octaviaNotFound(title), projectFilter: 'project_id' }
      : {
          ...place,
          service: 'Neutron',
          isNotFound: neutronNotFound('EntityNotFound'),
          projectFilter: 'tenant_id',
        };
  }
}

export type Location = Omit<Collection, 'schema' | 'filters'>;
