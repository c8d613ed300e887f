/** The names and descriptions that the Load Balancer Controller gives to what it makes. */
import type { TargetGroup } from '../../../clouds/aws/kinds.js';
import type { Named } from '../../../kube/service.js';
import { digest } from '../../../support/hash.js';
import { hashedName, hasStemOf, lettersAndDigits } from '../marks.js';

export type Identified = Named & { uid: string };

export const RESOURCE_TAG = 'service.k8s.aws/resource';
export const NODE_RULE = 'elbv2.k8s.aws/targetGroupBinding=shared';
export const BACKEND_GROUP = '[k8s] Shared Backend SecurityGroup for LoadBalancer';

export const backendGroupName = (cluster: string): string =>
  `k8s-traffic-${lettersAndDigits(cluster).slice(0, 232)}-${digest('sha256', cluster).slice(0, 10)}`;

export const balancerNames = (cluster: string, service: Identified): string[] =>
  ['internal', 'internet-facing'].map((scheme) =>
    hashedName(service, digest('sha256', cluster, service.uid, scheme)),
  );

const CHECK_PROTOCOLS = ['TCP', 'HTTP', 'HTTPS'];
const CHECK_INTERVALS = Array.from({ length: 296 }, (_, index) => index + 5);

/** The name keeps the health check that the group was made with, which can have been changed since. */
export function isTargetGroupOf(cluster: string, service: Identified, group: TargetGroup): boolean {
  const { name, port, targetType, protocol, check, labels } = group;
  if (!hasStemOf(service, name)) return false;
  const servicePort = labels[RESOURCE_TAG]?.split(':').at(-1) ?? '';
  const fixed = [cluster, service.uid, port, servicePort, targetType, protocol].join('');
  const fits = (checkProtocol: string, interval: number): boolean =>
    digest('sha256', fixed, checkProtocol, interval).startsWith(name.slice(-10));
  return (
    fits(check.protocol, check.interval) ||
    CHECK_PROTOCOLS.some((each) => CHECK_INTERVALS.some((interval) => fits(each, interval)))
  );
}
