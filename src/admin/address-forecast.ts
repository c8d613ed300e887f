/** What deleting a Service does to its addresses and its DNS names, whoever does the deleting. */
import { dnsHostnames, isHeld, type Service } from '../kube/service.js';
import type { KeepWish } from '../ownership/fate.js';
import {
  dnsSentence,
  fateSentence,
  keepCommand,
  TAKEOVER_CAUTION,
  type AddressFate,
} from '../record/fates.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';

export interface AddressForecastInput {
  service: Service;
  /** As far as its record knows. */
  fates: readonly AddressFate[];
  wish: KeepWish;
  keepAnnotation: string | undefined;
  /** Where there is no such annotation. */
  howToKeep: string | undefined;
  isTakenOver: boolean;
}

export function addressForecast({
  service,
  fates,
  wish,
  keepAnnotation,
  howToKeep,
  isTakenOver,
}: AddressForecastInput): string[] {
  const unrecorded = service.addresses.filter((address) => !fates.some((fate) => fate.address === address));
  const doubtful = wish === 'Honoured' ? [] : unrecorded;
  const atRisk = [
    ...fates,
    ...doubtful.map((address) => ({ address, outcome: 'unknown' as const, isOverruled: false, why: '' })),
  ];
  const commands = fates
    .filter(({ outcome }) => outcome !== 'stays' && !service.terminating)
    .flatMap((fate) => keepCommand(fate, service, keepAnnotation) ?? (howToKeep ? `${howToKeep}.` : []));
  return [
    ...fates.map(fateSentence),
    ...(unrecorded.length > 0 ? withoutRecord(service, listed(unrecorded), wish) : []),
    ...(service.terminating ? [] : [dnsSentence(dnsHostnames(service), atRisk) ?? []].flat()),
    ...unique(commands).map((command) => `To keep it: ${command}`),
    ...(isTakenOver && keepAnnotation && commands.length > 0 ? [TAKEOVER_CAUTION] : []),
  ];
}

/** Only the cloud shows who made an address. The webhook answers from the record, for anyone who may delete. */
function withoutRecord(service: Service, addresses: string, wish: KeepWish): string[] {
  if (wish === 'Honoured') return [`The Service asks the cloud controller to keep its public address.`];
  const { namespace, name } = service;
  const check = isHeld(service)
    ? `kubectl delete --dry-run=server -n ${namespace} service/${name}`
    : `mooring addresses -n ${namespace}`;
  return [
    `If the cloud controller made ${addresses}, it releases that for good.`,
    ...(service.terminating ? [] : [`To find out, and change nothing: ${check}`]),
  ];
}
