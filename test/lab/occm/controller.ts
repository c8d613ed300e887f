import type { Gateway } from '../openstack/gateway.js';
import type { TenantName } from '../openstack/site.js';

/** The cloud's own controller: openstack-cloud-controller-manager, or its stand-in. */
export interface Controller {
  /** Like the real one on SIGTERM, it does not finish what it was doing. */
  stop(): Promise<void>;
  /** Once this resolves it makes no further call. Safe to await in a gateway hook. */
  kill(): Promise<void>;
}

export interface ControllerOptions {
  /** The path of a kubeconfig that logs in by token. */
  kubeconfig: string;
  /** Its way into the cloud. Give it one of its own, so that its calls and faults are its alone. */
  gateway: Gateway;
  clusterName: string;
  /** Default 1, as upstream. */
  workers?: number;
  /** Default `demo`, the only project with Nodes' ports. */
  account?: TenantName;
  /** Default false, as upstream. */
  manageSecurityGroups?: boolean;
}

export const CLEANUP_FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';

export const ANNOTATIONS = {
  id: 'loadbalancer.openstack.org/load-balancer-id',
  address: 'loadbalancer.openstack.org/load-balancer-address',
  keepFloatingIp: 'loadbalancer.openstack.org/keep-floatingip',
  portId: 'loadbalancer.openstack.org/port-id',
  hostname: 'loadbalancer.openstack.org/hostname',
  healthMonitor: 'loadbalancer.openstack.org/enable-health-monitor',
  internal: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
} as const;
