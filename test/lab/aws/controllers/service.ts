import { createHash } from 'node:crypto';
import type { Service as AnyService, ServicePort as AnyPort } from '../../occm/stand-in/service.js';
import type { Tags } from '../clients.js';

export type ServicePort = AnyPort & { targetPort?: number | string };
export type Service = AnyService & { spec: { ports: ServicePort[] } };

const PREFIX = 'service.beta.kubernetes.io/aws-load-balancer-';

export const LBC_CLASS = 'service.k8s.aws/nlb';
export const LBC_FINALIZER = 'service.k8s.aws/resources';
export const MANAGED_GROUP = '[k8s] Managed SecurityGroup for LoadBalancer';

/** Spells out annotations: `{ type: 'nlb' }`. In a patch, null removes one. */
export const awsAnnotations = <T extends string | null>(short: Record<string, T>): Record<string, T> =>
  Object.fromEntries(Object.entries(short).map(([key, value]) => [PREFIX + key, value]));

export const setting = (service: Service, key: string): string | undefined =>
  service.metadata.annotations?.[PREFIX + key];

export const listSetting = (service: Service, key: string): string[] =>
  (setting(service, key) ?? '')
    .split(',')
    .map((each) => each.trim())
    .filter(Boolean);

export const mapSetting = (service: Service, key: string): Tags =>
  Object.fromEntries(listSetting(service, key).map((pair) => [pair.split('=')[0], pair.split('=')[1] ?? '']));

export const sourceRanges = ({ spec }: Service): string[] =>
  (spec.loadBalancerSourceRanges as string[] | undefined) ?? ['0.0.0.0/0'];

export const alphanumeric = (text: string): string => text.replace(/[^a-z\d]/gi, '');

export const digest = (algorithm: string, ...inputs: unknown[]): string =>
  createHash(algorithm).update(inputs.join('')).digest('hex').slice(0, 10);

export const hashedName = ({ metadata }: Service, hash: string): string =>
  `k8s-${alphanumeric(metadata.namespace!).slice(0, 8)}-${alphanumeric(metadata.name).slice(0, 8)}-${hash}`;

/** Both controllers name a network load balancer's own group alike. */
export function managedGroupName(service: Service, clusterName: string): string {
  const { name, namespace, uid } = service.metadata;
  return hashedName(service, digest('sha256', clusterName, name, namespace, uid));
}

/** `isLocal` says whether the check goes to kube-proxy's own port, as with externalTrafficPolicy Local. */
export function healthCheck(service: Service, isLocal: boolean, usualInterval: number) {
  return {
    HealthCheckProtocol: (setting(service, 'healthcheck-protocol')?.toUpperCase() ??
      (isLocal ? 'HTTP' : 'TCP')) as 'TCP',
    HealthCheckPort:
      setting(service, 'healthcheck-port') ??
      (isLocal ? String(service.spec.healthCheckNodePort) : 'traffic-port'),
    HealthCheckIntervalSeconds: Number(
      setting(service, 'healthcheck-interval') ?? (isLocal ? 10 : usualInterval),
    ),
  };
}
