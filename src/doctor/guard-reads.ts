import type { CloudDoctor } from '../clouds/provider.js';
import { fullName } from '../kube/service.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { failure, type Check } from '../support/check.js';
import { listed } from '../support/text.js';

/** A person's credentials can work where the Pod's do not, and then only the records show it. */
export function checkGuardReads(
  records: readonly LoadBalancerRecord[],
  fixForRead: CloudDoctor<unknown>['fixForRead'],
): Check[] {
  const blind = records.filter(({ status }) => status.reason === 'CloudUnreadable');
  const [first] = blind;
  if (!first) return [];
  const why = first.status.message.replace(/^.*?The cloud cannot be read: |\.$/gs, '');
  const services = listed(blind.map(({ spec }) => fullName(spec.service)));
  return [
    failure(
      "guard's reads",
      `it cannot read the cloud for ${services}: ${why}`,
      fixForRead?.(why) ?? "check the Pod's own credentials, and that the cloud can be reached from it",
    ),
  ];
}
