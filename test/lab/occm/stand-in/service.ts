import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../../kube/client.js';
import { CLEANUP_FINALIZER } from '../controller.js';

export interface ServicePort {
  protocol: string;
  port: number;
  nodePort?: number;
}

export interface Ingress {
  ip?: string;
  ipMode?: string;
  hostname?: string;
}

export interface Service extends KubeObject {
  spec: {
    type: string;
    ports: ServicePort[];
    loadBalancerClass?: string;
    loadBalancerIP?: string;
    [field: string]: unknown;
  };
  status: { loadBalancer?: { ingress?: Ingress[] } };
}

const SYNCED_FIELDS = [
  'ports',
  'sessionAffinity',
  'sessionAffinityConfig',
  'loadBalancerSourceRanges',
  'loadBalancerIP',
  'externalIPs',
  'externalTrafficPolicy',
  'healthCheckNodePort',
  'ipFamilies',
];

export const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;

export const annotation = (service: Service, key: string): string | undefined =>
  service.metadata.annotations?.[key];

/** `True` and `yes` do not count. */
export const isSet = (service: Service, key: string): boolean => annotation(service, key) === 'true';

export const hasFinalizer = (service: Service): boolean =>
  service.metadata.finalizers?.includes(CLEANUP_FINALIZER) ?? false;

export const wantsLoadBalancer = ({ spec }: Service): boolean =>
  spec.type === 'LoadBalancer' && spec.loadBalancerClass === undefined;

/** Without its finalizer, a terminating Service is not cleaned up: to the controller it is a live one. */
export const needsCleanup = (service: Service): boolean =>
  hasFinalizer(service) &&
  (service.metadata.deletionTimestamp !== undefined || service.spec.type !== 'LoadBalancer');

/** Any annotation counts, and no label, finalizer or status does. */
export function needsSync(old: Service | undefined, current: Service): boolean {
  if (needsCleanup(current)) return true;
  if (!old) return wantsLoadBalancer(current);
  if (!wantsLoadBalancer(old) && !wantsLoadBalancer(current)) return false;
  const watched = (service: Service) => [
    wantsLoadBalancer(service),
    service.metadata.uid,
    service.metadata.annotations,
    SYNCED_FIELDS.map((field) => service.spec[field]),
  ];
  return !isDeepStrictEqual(watched(old), watched(current));
}
