import type { Service } from '../../kube/service.js';

export const annotationKey = (suffix: string): string =>
  `service.beta.kubernetes.io/aws-load-balancer-${suffix}`;

export const annotation = ({ annotations }: Service, suffix: string): string =>
  annotations[annotationKey(suffix)] ?? '';
