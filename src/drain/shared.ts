/** What all of a cluster's Services shared goes with the last of them. Where none is left, a sweep of that alone does it. */
import type { Deadline } from '../admin/deadline.js';
import { identity } from '../clouds/follow.js';
import type { Audit } from '../record/audit.js';
import { Sweep } from '../sweep/sweep.js';
import type { Logger } from '../telemetry/log.js';
import type { Item } from './report.js';
import type { SurveyOptions } from './survey.js';

export interface SharedOptions extends SurveyOptions {
  deadline: Deadline;
  audit: Audit;
  log: Logger;
}

/** Whatever it cannot delete shows in the drain's last look. */
export async function releaseShared(approved: readonly Item[], options: SharedOptions): Promise<void> {
  const { api, settings, deadline } = options;
  const { clusterId, maxReadAge, mode } = settings;
  const doomed = new Set(
    approved
      .filter(({ outcome, services }) => outcome === 'toRelease' && services.length === 0)
      .map(({ resource }) => identity(resource)),
  );
  if (mode !== 'enforce' || doomed.size === 0) return;
  const sweep = await Sweep.scan({
    ...{ ...options, clusterId, maxReadAge, cluster: { api, id: clusterId } },
    ...{
      includeUntagged: true,
      minAge: 0,
      maxDeletes: doomed.size,
      deleteTimeout: deadline.timeLeft() / doomed.size,
    },
    mayDelete: ({ resource, unit }) => unit.servesAll === true && doomed.has(identity(resource)),
  });
  await sweep.deleteOrphans();
}
