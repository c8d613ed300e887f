import type { ProvisioningStatus } from '../../resources.js';
import type { AuthenticatedRequest, Fields, Refusal, Reply } from '../http.js';
import type { Table } from '../table.js';

export const KINDS = ['loadbalancer', 'listener', 'pool', 'member', 'healthmonitor'] as const;
export type Kind = (typeof KINDS)[number];

/** A load balancer or one of its parts. Whatever else its creator sent is kept and sent back. */
export interface Row extends Fields {
  id: string;
  name: string;
  tags: string[];
  tenant_id: string;
  project_id: string;
  provisioning_status: ProvisioningStatus;
  operating_status: string;
  created_at: string;
  updated_at: string | null;
  /** The load balancer that it belongs to, or is. Not sent. */
  loadbalancer_id: string;
  /** Of a member or a monitor. Not sent. */
  pool_id?: string;
}

export interface Listing {
  kind: Kind;
  table: Table<Row>;
  render(row: Row): Fields;
}

/** Where Octavia and its predecessor, neutron-lbaas, differ. */
export interface Dialect {
  /** Whether a delete can take children with it. */
  cascades: boolean;
  vipPort(loadBalancerId: string): { name: string; device_id: string; device_owner: string };
  /** Throws if the API would not accept these fields. */
  validate(kind: Kind, fields: Fields): void;
  checkQuota(loadBalancersInProject: number): void;
  /** From the full form of a row to what this API shows. */
  present(kind: Kind, fields: Fields): Fields;
  list(listing: Listing, request: AuthenticatedRequest): Reply;
  notFound(kind: Kind, id: unknown): Refusal;
  /** For the members of a pool that does not exist. */
  noSuchPool(id: string): Refusal;
  /** For a row of another project. */
  forbidden(kind: Kind, id: unknown): Refusal;
  /** For a write to `kind` while its load balancer is not ACTIVE. */
  busy(kind: Kind, loadBalancer: Row): Refusal;
  hasChildren(kind: Kind, row: Row): Refusal;
  refuse(status: number, message: string): Refusal;
}
