import type { Named, Service } from './service.js';
import { SKIP_WAIT } from '../support/names.js';

export const MODES = ['enforce', 'hold', 'audit'] as const;
export type Mode = (typeof MODES)[number];

/** What admission and the guard must agree on, or each would undo the other's work. */
export interface Policy {
  clusterId: string;
  mode: Mode;
  /** Empty means all. */
  namespaces: readonly string[];
  /** Managed besides the Services that have no class. */
  loadBalancerClasses: readonly string[];
}

export function covers(
  { namespaces, loadBalancerClasses }: Policy,
  { namespace, loadBalancerClass }: Pick<Service, 'namespace'> & { loadBalancerClass?: string },
): boolean {
  return (
    (namespaces.length === 0 || namespaces.includes(namespace)) &&
    (loadBalancerClass === undefined || loadBalancerClasses.includes(loadBalancerClass))
  );
}

export const skipWaitCommand = ({ namespace, name }: Named): string =>
  `kubectl annotate -n ${namespace} service/${name} ${SKIP_WAIT}=REASON`;
