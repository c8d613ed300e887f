import type { Service } from '../../kube/service.js';

export const annotationKey = (suffix: string): string =>
  `service.beta.kubernetes.io/aws-load-balancer-${suffix}`;

export const annotation = ({ annotations }: Service, suffix: string): string =>
  annotations[annotationKey(suffix)] ?? '';

const LONGEST_NAME = 256;

/**
 * By ID or, for the Load Balancer Controller, by name.
 * A Service can name the very group that was made for it, and cloud-provider-aws then leaves that too.
 */
export const broughtGroups = (service: Service): string[] =>
  ['security-groups', 'extra-security-groups']
    .flatMap((suffix) => annotation(service, suffix).toLowerCase().split(','))
    .flatMap((entry) => entry.match(/\bsg-[0-9a-f]{8,17}\b/g) ?? entry.trim())
    .filter(({ length }) => length > 0 && length <= LONGEST_NAME);
