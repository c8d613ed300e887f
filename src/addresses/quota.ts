/** What the project's quota of addresses is spent on. */
import { countsAgainst, type Resource } from '../clouds/cloud.js';
import type { Project } from '../sweep/scan.js';
import type { State } from './account.js';

export const NO_QUOTA = 'this cloud reports none';

export interface QuotaUse extends Record<State, number> {
  /** These four are null if the quota cannot be read. The last two are also null if there is no limit. */
  kind: string | null;
  /** By the cloud's own count, which can include addresses that no listing here shows. */
  used: number | null;
  limit: number | null;
  free: number | null;
  /** Why it cannot be read. The states are then counted over every address. */
  problem: string | null;
}

export function quotaUse(
  { quota, quotaProblem = NO_QUOTA }: Pick<Project, 'quota' | 'quotaProblem'>,
  addresses: readonly { resource: Resource; state: State }[],
): QuotaUse {
  const counts = { inUse: 0, kept: 0, leaked: 0, releasing: 0, idle: 0, unproven: 0, unchecked: 0 };
  for (const { resource, state } of addresses)
    if (!quota || countsAgainst(quota, resource)) counts[state] += 1;
  if (!quota) return { kind: null, used: null, limit: null, free: null, problem: quotaProblem, ...counts };
  const { kind, used, limit = null } = quota;
  // A quota can be lowered below what is in use.
  return {
    kind,
    used,
    limit,
    free: limit === null ? null : Math.max(limit - used, 0),
    problem: null,
    ...counts,
  };
}
