/** The format of `-o json`, as docs/drain.md promises it: fields may be added, never changed. */
import type { Resource } from '../clouds/cloud.js';
import type { Mode } from '../kube/policy.js';
import type { Verdict } from '../ownership/verdict.js';

/**
 * The first two are forecasts. Only the cloud controller will delete what is `leftToController`.
 * What `stays` is wanted or is someone else's. What `remains` is the cluster's, or may be.
 */
export type Outcome = 'toRelease' | 'leftToController' | 'released' | 'stays' | 'remains';

/** One cloud resource, and what becomes of it. */
export interface Item {
  resource: Resource;
  /** As `namespace/name`. */
  services: string[];
  outcome: Outcome;
  verdict: Verdict;
  reason: string;
  message: string;
}

export interface ServiceReport {
  namespace: string;
  name: string;
  uid: string;
  addresses: readonly string[];
  outcome: 'toDelete' | 'deleted' | 'terminating' | 'left';
  message: string | null;
}

export interface ResourceReport extends Omit<Item, 'resource'> {
  kind: string;
  id: string;
  name: string | null;
  address: string | null;
  /** What the cloud will refuse to delete because of it. */
  blocks: string | null;
}

export interface Report {
  formatVersion: 1;
  generatedAt: string;
  context: string;
  server: string;
  clusterName: string;
  clusterId: string;
  scope: { project: string; region: string } | null;
  mode: Mode;
  /** A `plan` is what a dry run or a refused drain gives. */
  stage: 'plan' | 'result';
  frozen: boolean;
  result: 'clean' | 'remains' | 'unknown';
  /** Why the result is unknown. */
  problems: string[];
  warnings: string[];
  services: ServiceReport[];
  resources: ResourceReport[];
  /** Each kind that the controllers make, and that was therefore looked for. */
  kinds: string[];
}

export const isGoing = ({ outcome }: Pick<Item, 'outcome'>): boolean =>
  outcome === 'toRelease' || outcome === 'leftToController';

/** A `terminating` Service can have no load balancer again, and its resources speak for themselves. */
export function resultOf({
  problems,
  services,
  resources,
}: Pick<Report, 'problems' | 'services'> & {
  resources: readonly Pick<Item, 'outcome'>[];
}): Report['result'] {
  if (problems.length > 0) return 'unknown';
  const isAnyLeft =
    services.some(({ outcome }) => outcome === 'toDelete' || outcome === 'left') ||
    resources.some((resource) => isGoing(resource) || resource.outcome === 'remains');
  return isAnyLeft ? 'remains' : 'clean';
}

/** For what stays as far as Mooring goes, and which no step of a drain can keep from the controller. */
export const withProviso = (message: string): string =>
  `${message}; a running controller may still delete it`;
