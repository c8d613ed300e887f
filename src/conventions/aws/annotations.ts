import type { Service } from '../../kube/service.js';

export const annotationKey = (suffix: string): string =>
  `service.beta.kubernetes.io/aws-load-balancer-${suffix}`;

export const annotation = ({ annotations }: Service, suffix: string): string =>
  annotations[annotationKey(suffix)] ?? '';

const LONGEST_NAME = 256;

export const groupEntries = (service: Service, suffix: string): string[] =>
  annotation(service, suffix)
    .split(',')
    .map((entry) => entry.trim())
    .filter(Boolean);

/**
 * By ID or, for the Load Balancer Controller, by name.
 * A Service can name the very group that was made for it, and cloud-provider-aws then leaves that too.
 */
export const broughtGroups = (service: Service): string[] =>
  ['security-groups', 'extra-security-groups']
    .flatMap((suffix) => groupEntries(service, suffix))
    .map((entry) => entry.toLowerCase())
    .flatMap((entry) => entry.match(/\bsg-[0-9a-f]{8,17}\b/g) ?? entry)
    .filter(({ length }) => length <= LONGEST_NAME);
