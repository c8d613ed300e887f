/** What `kubectl delete` is told of a Service's addresses. A dry run is told the same, and is the time to read it. */
import { keepWishOf } from '../conventions/convention.js';
import { dnsHostnames, wantsLoadBalancer, type Service } from '../kube/service.js';
import { currentFates, dnsSentence, fateSentence } from '../record/fates.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { covers } from '../kube/policy.js';
import type { AdmissionContext } from './review.js';

export function addressWarnings(
  service: Service,
  record: LoadBalancerRecord | undefined,
  context: AdmissionContext,
): string[] {
  const convention = context.conventions.find((each) => each.handles(service));
  if (!convention || !wantsLoadBalancer(service) || !covers(context, service)) return [];
  // The Service's own annotations count, since the record may not have seen the latest yet.
  const wish = keepWishOf(service, convention);
  const fates = record ? currentFates(record, service, wish, context.mode) : [];
  const unjudged = service.addresses
    .filter((address) => !fates.some((fate) => fate.address === address))
    .map((address) =>
      wish === 'Honoured'
        ? { address, outcome: 'stays' as const, isOverruled: false, why: 'its Service asks to keep it' }
        : {
            address,
            outcome: 'unknown' as const,
            isOverruled: false,
            why: 'it has not yet found the address in the cloud',
          },
    );
  const all = [...fates, ...unjudged];
  const dns = dnsSentence(dnsHostnames(service), all);
  return [...all.map(fateSentence), dns, convention.costOfKeeping?.(service)].flatMap((sentence) =>
    sentence ? `Mooring: ${sentence}` : [],
  );
}
