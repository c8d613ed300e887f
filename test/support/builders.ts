import type { Service } from '../../src/kube/service.js';
import type { Settings } from '../../src/guard/settings.js';

export const CLUSTER_ID = '11111111-1111-4111-8111-111111111111';
export const FINALIZER = 'mooring.internal/wait-for-cloud-resources';
export const CONTROLLER_FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
export const KEEP = 'loadbalancer.openstack.org/keep-floatingip';
export const BALANCER_ID = 'loadbalancer.openstack.org/load-balancer-id';
export const SKIP_WAIT = 'mooring.internal/skip-wait';

export const EPOCH = Date.parse('2026-01-01T00:00:00Z');

export const settings = (changes: Partial<Settings> = {}): Settings => ({
  clusterId: CLUSTER_ID,
  mode: 'enforce',
  namespaces: [],
  loadBalancerClasses: [],
  controllerGrace: 120_000,
  settle: 600_000,
  resync: 300_000,
  maxHold: undefined,
  maxReadAge: 10_000,
  concurrency: 1,
  ...changes,
});

export const service = (changes: Partial<Service> = {}): Service => ({
  uid: '22222222-2222-4222-8222-222222222222',
  namespace: 'shop',
  name: 'web',
  resourceVersion: '1',
  createdAt: EPOCH,
  terminating: false,
  isLoadBalancer: true,
  loadBalancerClass: undefined,
  loadBalancerIP: undefined,
  externalIPs: [],
  annotations: {},
  finalizers: [],
  addresses: [],
  condition: undefined,
  ...changes,
});
