import { fullName } from '../kube/service.js';
import { label, type LoadBalancerRecord } from '../record/record.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { ok, skipped, warning, type Check } from '../support/check.js';

const NAME = 'proofs';

/** What the guard cannot prove today, it will leave behind when the Service is deleted. */
export function checkProofs(records: readonly LoadBalancerRecord[]): Check {
  const live = records.filter(({ spec }) => !spec.teardown && !spec.withdrawn);
  if (live.length === 0) return skipped(NAME, 'no live Service has a record');
  const doubts = live.flatMap(({ spec, status }) =>
    status.resources
      .filter(
        ({ gone, verdict, reason }) =>
          !gone && (verdict === 'unproven' || verdict === 'foreign' || reason === 'Unchecked'),
      )
      .map((entry) => ({ service: fullName(spec.service), entry })),
  );
  if (doubts.length === 0) return ok(NAME, 'no live Service has an unproven, unchecked or foreign resource');

  const examples = doubts.filter(
    (doubt) => doubt === doubts.find(({ entry }) => entry.reason === doubt.entry.reason),
  );
  const reasons = examples.map(
    ({ service, entry }) => `${entry.reason} (${label(entry)} of ${service}: ${entry.message})`,
  );
  return warning(
    NAME,
    `Mooring would leave resources of ${listed(unique(doubts.map(({ service }) => service)))} behind: ${reasons.join(', ')}`,
    'run "mooring explain" on each; if this cluster has had another name, add it to --former-cluster-names',
  );
}
