/** The kinds of Compute resource that Mooring knows, and how one of them is identified. */
import type { Resource } from '../cloud.js';

export const FORWARDING_RULE = 'forwarding rule';
export const TARGET_POOL = 'target pool';
export const BACKEND_SERVICE = 'backend service';
export const HTTP_HEALTH_CHECK = 'HTTP health check';
export const HEALTH_CHECK = 'health check';
export const FIREWALL = 'firewall rule';
export const ADDRESS = 'address';

/** What a region's two quotas of external addresses count: those in use, and those that are reserved. */
export const EXTERNAL_IP = 'external IP';
export const STATIC_IP = 'static IP';

/** The kinds that take labels, each with the command that changes them. */
export const LABELLED = new Map([
  [FORWARDING_RULE, 'gcloud compute forwarding-rules update'],
  [ADDRESS, 'gcloud beta compute addresses update'],
]);

export const GLOBAL = 'global';

/** What Compute's links name. A resource that is deleted and made again has the same one. */
export interface Location {
  kind: string;
  /** A region, or `global`. */
  place: string;
  name: string;
}

/** The name finds the resource again. Compute's own number tells it from a replacement. */
export const idOf = ({ place, name }: Location, number: string): string => `${place}/${name}@${number}`;

export function locate({ kind, id }: Pick<Resource, 'kind' | 'id'>): Location | undefined {
  const [, place, name] = /^([a-z][-a-z0-9]*)\/([a-z][-a-z0-9]*)@\d+$/.exec(id) ?? [];
  return place && name ? { kind, place, name } : undefined;
}

/** How a location appears in another resource's `uses`. */
export const linkTo = ({ kind, place, name }: Location): string => `${kind}/${place}/${name}`;

export function followLink(link: string): Location | undefined {
  const [kind, place, name] = link.split('/');
  return kind && place && name ? { kind, place, name } : undefined;
}
