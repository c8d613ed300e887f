/** The tags and names that both controllers use, and those that put a resource out of Mooring's reach. */
import type { Labels } from '../../clouds/aws/kinds.js';
import type { Named } from '../../kube/service.js';
import { digest } from '../../support/hash.js';
import { unique } from '../../support/values.js';

/** cloud-provider-aws names the Service in this tag, and the Load Balancer Controller in that. */
export const SERVICE_TAG = 'kubernetes.io/service-name';
export const STACK_TAG = 'service.k8s.aws/stack';
export const CONTROLLER_CLUSTER_TAG = 'elbv2.k8s.aws/cluster';

const CLUSTER_PREFIX = 'kubernetes.io/cluster/';

export const clusterTagOf = (cluster: string): string => `${CLUSTER_PREFIX}${cluster}=owned`;

/** cloud-provider-aws writes `owned`. `shared` is how a person tells it not to delete something. */
export const isSharedWith = (cluster: string | undefined, labels: Labels): boolean =>
  labels[STACK_TAG] === undefined &&
  labels[CLUSTER_PREFIX + (cluster ?? '')]?.trim().toLowerCase() === 'shared';

/** The clusters that the tags of cloud-provider-aws name. Nodes' groups have these too. */
export const clustersIn = (labels: Labels): string[] =>
  unique([
    ...Object.keys(labels).flatMap((key) =>
      key.startsWith(CLUSTER_PREFIX) ? key.slice(CLUSTER_PREFIX.length) : [],
    ),
    ...(labels.KubernetesCluster ? [labels.KubernetesCluster] : []),
  ]);

const OTHER_OWNERS: [key: RegExp, owner: string][] = [
  [/^ingress\.k8s\.aws\//, 'an Ingress'],
  [/^gateway\.k8s\.aws[./]/, 'a Gateway'],
  [/^eks:eks-cluster-name$|^(?:service|ingress)\.eks\.amazonaws\.com\//, 'EKS Auto Mode'],
];

/** Their resources have the same names and descriptions as a Service's. */
export const otherOwnerIn = (labels: Labels): string | undefined =>
  OTHER_OWNERS.find(([pattern]) => Object.keys(labels).some((key) => pattern.test(key)))?.[1];

export const lettersAndDigits = (text: string): string => text.replace(/[^a-zA-Z0-9]/g, '');

export function namedIn(service: string): Named {
  const [namespace = '', name = ''] = service.split('/');
  return { namespace, name };
}

const stemOf = ({ namespace, name }: Named): string =>
  `k8s-${lettersAndDigits(namespace).slice(0, 8)}-${lettersAndDigits(name).slice(0, 8)}-`;

export const hashedName = (service: Named, hash: string): string => stemOf(service) + hash.slice(0, 10);

/** Many Services have the same stem, so this proves nothing. It only tells which names are worth working out. */
export const hasStemOf = (service: Named, name: string): boolean =>
  name.startsWith(stemOf(service)) && /^[0-9a-f]{10}$/.test(name.slice(stemOf(service).length));

/** No controller gives a target group or a managed group a name of another form, so such a one is a person's copy. */
export const isHashedName = (name: string): boolean =>
  /^k8s(?:-[a-zA-Z0-9]{0,8}){2}-[0-9a-f]{10}$/.test(name);

export const MANAGED_GROUP = '[k8s] Managed SecurityGroup for LoadBalancer';

/** Both controllers name the security group of a network load balancer in this way. */
export const managedGroupName = (cluster: string, service: Named & { uid: string }): string =>
  hashedName(service, digest('sha256', cluster, service.name, service.namespace, service.uid));
