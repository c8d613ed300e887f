/** The names and tags of AWS's controllers, written apart from Mooring's own reading of them. */
import { hash } from 'node:crypto';
import type { Service } from '../world.js';

export type Labels = Record<string, string>;

export const CPA_FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
export const LBC_FINALIZER = 'service.k8s.aws/resources';
export const LBC_CLASS = 'service.k8s.aws/nlb';
export const AUTO_MODE_CLASS = 'eks.amazonaws.com/nlb';

export const SERVICE_TAG = 'kubernetes.io/service-name';
export const STACK_TAG = 'service.k8s.aws/stack';
export const ROLE_TAG = 'service.k8s.aws/resource';
export const LBC_CLUSTER_TAG = 'elbv2.k8s.aws/cluster';

export const MANAGED = '[k8s] Managed SecurityGroup for LoadBalancer';
export const BINDING_RULE = 'elbv2.k8s.aws/targetGroupBinding=shared';
export const MTU_RULE = 'kubernetes.io/rule/nlb/mtu';
export const CLIENT_RULE = 'kubernetes.io/rule/nlb/client=';
export const HEALTH_RULE = 'kubernetes.io/rule/nlb/health=';

export const ACTIONS = 'service.beta.kubernetes.io/actions.TCP-80';
export const key = (suffix: string) => `service.beta.kubernetes.io/aws-load-balancer-${suffix}`;
export const option = ({ annotations }: Service, suffix: string): string | undefined =>
  annotations[key(suffix)];

export const isAnnotated = (service: Service) =>
  option(service, 'type') === 'external' && option(service, 'nlb-target-type') !== undefined;
/** The Load Balancer Controller serves an annotated Service of any type. */
export const wantsBalancer = (service: Service) =>
  !service.terminating && (service.isLoadBalancer || isAnnotated(service));
export const asksForProtection = (service: Service) =>
  option(service, 'attributes') === 'deletion_protection.enabled=true';

export const authorsTags = (service: Service): Labels =>
  Object.fromEntries(
    option(service, 'additional-resource-tags')
      ?.split(',')
      .map((pair) => pair.split('=')) ?? [],
  );

export const clusterTag = (cluster: string): Labels => ({ [`kubernetes.io/cluster/${cluster}`]: 'owned' });
export const providerTags = (cluster: string, name: string): Labels => ({
  ...clusterTag(cluster),
  [SERVICE_TAG]: `shop/${name}`,
});
export const stackTags = (cluster: string, name: string, role: string): Labels => ({
  [LBC_CLUSTER_TAG]: cluster,
  [STACK_TAG]: `shop/${name}`,
  [ROLE_TAG]: role,
});

const ten = (algorithm: string, inputs: unknown[]) => hash(algorithm, inputs.join('')).slice(0, 10);
export const hashed = (name: string, algorithm: string, ...inputs: unknown[]) =>
  `k8s-shop-${name}-${ten(algorithm, inputs)}`;

export const afterUid = ({ uid }: Service) => `a${uid.replaceAll('-', '').slice(0, 31)}`;
export const frontGroupName = (cluster: string, { name, uid }: Service) =>
  hashed(name, 'sha256', cluster, name, 'shop', uid);
export const balancerName = (cluster: string, service: Service) =>
  hashed(service.name, 'sha256', cluster, service.uid, option(service, 'scheme') ?? 'internal');
export const backendGroupName = (cluster: string) => `k8s-traffic-${cluster}-${ten('sha256', [cluster])}`;
