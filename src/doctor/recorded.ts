import type { CloudDoctor } from '../clouds/provider.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { ok, skipped, warning, type Check } from '../support/check.js';
import { listed } from '../support/text.js';

/** Needs the cluster alone, so it also judges an install whose identity only its Pods have. */
export function checkRecorded(
  expectedKinds: CloudDoctor<unknown>['expectedKinds'] = [],
  services: readonly Service[],
  records: readonly LoadBalancerRecord[],
): Check[] {
  const watched = records.filter(({ spec }) => !spec.withdrawn);
  const entries = new Map(watched.map(({ uid, status }) => [uid, status.resources]));
  const served = services.filter(
    (service) => wantsLoadBalancer(service) && service.addresses.length > 0 && entries.has(service.uid),
  );
  return expectedKinds.map(({ kind, fix }) => {
    const name = `${kind}s`;
    if (served.length === 0) return skipped(name, 'no Service has both an address and a record');
    const lacking = served.filter(({ uid }) => !entries.get(uid)?.some((entry) => entry.kind === kind));
    return lacking.length === 0
      ? ok(name, 'one is recorded for each Service that has an address')
      : warning(name, `none is recorded for ${listed(lacking.map(fullName))}`, fix);
  });
}
