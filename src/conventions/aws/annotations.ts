import type { Service } from '../../kube/service.js';

export const annotationKey = (suffix: string): string =>
  `service.beta.kubernetes.io/aws-load-balancer-${suffix}`;

export const annotation = ({ annotations }: Service, suffix: string): string =>
  annotations[annotationKey(suffix)] ?? '';

const LONGEST_NAME = 256;

const groupEntries = (service: Service): string[] =>
  ['security-groups', 'extra-security-groups'].flatMap((suffix) => annotation(service, suffix).split(','));

/** cloud-provider-aws forgives no typing mistake: it deletes a group whose ID is not a whole entry. */
export const groupsNamedExactly = (service: Service): string[] =>
  groupEntries(service).map((entry) => entry.trim());

/**
 * By ID or, for the Load Balancer Controller, by name.
 * A Service can name the very group that was made for it, and cloud-provider-aws then leaves that too.
 */
export const broughtGroups = (service: Service): string[] =>
  groupEntries(service)
    .map((entry) => entry.toLowerCase())
    .flatMap((entry) => entry.match(/\bsg-[0-9a-f]{8,17}\b/g) ?? entry.trim())
    .filter(({ length }) => length > 0 && length <= LONGEST_NAME);
