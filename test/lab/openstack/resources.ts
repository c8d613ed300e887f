/** Resources as the APIs send them, cut down to the fields that tests read. */

export interface Resource {
  id: string;
  /** The only name for the project that neutron-lbaas knows too. */
  tenant_id: string;
}

export interface NeutronResource extends Resource {
  project_id: string;
  description: string;
  tags: string[];
  revision_number: number;
  created_at: string;
  updated_at: string;
}

export interface PortForwarding {
  id: string;
  protocol: string;
  internal_ip_address: string;
  internal_port_id: string;
  internal_port: number;
  external_port: number;
}

export interface FloatingIp extends NeutronResource {
  floating_ip_address: string;
  floating_network_id: string;
  port_id: string | null;
  router_id: string | null;
  fixed_ip_address: string | null;
  port_details: Pick<Port, 'name' | 'device_id' | 'device_owner'> | null;
  port_forwardings: PortForwarding[];
  status: string;
}

export interface Port extends NeutronResource {
  name: string;
  network_id: string;
  device_id: string;
  device_owner: string;
  fixed_ips: { subnet_id: string; ip_address: string }[];
  security_groups: string[];
}

export interface SecurityGroup extends NeutronResource {
  name: string;
  security_group_rules: { direction: string }[];
}

export type ProvisioningStatus = 'ACTIVE' | 'ERROR' | 'PENDING_CREATE' | 'PENDING_UPDATE' | 'PENDING_DELETE';

/** The optional fields are those that neutron-lbaas lacks. */
export interface LbaasResource extends Resource {
  name: string;
  provisioning_status: ProvisioningStatus;
  tags?: string[];
  created_at?: string;
  updated_at?: string | null;
}

export interface LoadBalancer extends LbaasResource {
  description: string;
  vip_address: string;
  vip_port_id: string;
  vip_subnet_id: string;
  listeners: ({ id: string } | string)[];
}

export interface Listener extends LbaasResource {
  protocol: string;
  protocol_port: number;
  default_pool_id: string | null;
  loadbalancers: { id: string }[];
}

export interface Pool extends LbaasResource {
  healthmonitor_id: string | null;
  loadbalancers: { id: string }[];
  listeners: { id: string }[];
  members: { id: string }[];
}

export interface Member extends LbaasResource {
  address: string;
  protocol_port: number;
}

export interface Monitor extends LbaasResource {
  pools: { id: string }[];
}
