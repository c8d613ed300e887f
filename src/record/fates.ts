/** What deleting a Service does to its addresses, as far as its record knows, and the words for that. */
import type { Mode } from '../kube/policy.js';
import type { Named, Service } from '../kube/service.js';
import { TAKEN_OVER } from '../ownership/changes.js';
import { fateOf, type Fate, type KeepWish } from '../ownership/fate.js';
import { isHostname } from '../support/hostname.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { isAddressKind, type Entry, type LoadBalancerRecord } from './record.js';

export interface AddressFate extends Fate {
  address: string;
  /** The resource whose fate is the address's. */
  entry: Entry;
}

const SAFEST_FIRST: readonly Fate['outcome'][] = ['stays', 'shared', 'unknown', 'released'];

/** An address may be no resource of its own, as a private or an ephemeral one. It lasts as long as anything holds it. */
export function addressFates(
  { spec, status }: Pick<LoadBalancerRecord, 'spec' | 'status'>,
  wish: KeepWish,
  mode?: Mode,
): AddressFate[] {
  const fates = status.resources.flatMap((entry): AddressFate | [] => {
    const { address, kind, gone, proof } = entry;
    // A Service of another type can have a load balancer, whose host name its status may not show.
    const isUnshown = isHostname(address) && proof !== undefined;
    if (gone || !address || !(isAddressKind(kind) || isUnshown || spec.addresses.includes(address)))
      return [];
    return { address, entry, ...fateOf(entry, isAddressKind(kind) ? wish : 'None', mode) };
  });
  const bySafety = fates.toSorted(
    (a, b) => SAFEST_FIRST.indexOf(a.outcome) - SAFEST_FIRST.indexOf(b.outcome),
  );
  return unique(fates.map(({ address }) => address)).flatMap(
    (address) => bySafety.find((fate) => fate.address === address) ?? [],
  );
}

/** For a reader whose record may lag. A look from before the Service had the address cannot promise that it stays. */
export const currentFates = (
  record: LoadBalancerRecord,
  service: Service,
  wish: KeepWish,
  mode?: Mode,
): AddressFate[] =>
  addressFates(record, wish, mode).filter(
    ({ address, outcome }) =>
      outcome !== 'stays' ||
      !service.addresses.includes(address) ||
      record.status.matchedAddresses.includes(address),
  );

/** Whether the load balancer behind the Service's address seems to serve another cluster now. */
export function isTakenOver({ resources }: LoadBalancerRecord['status']): boolean {
  const present = resources.filter(({ gone }) => !gone);
  // A record that began after the takeover never had proof, and knows only that the marks are another's.
  const isOnAnothers = ({ kind, parent, releasedByController }: Entry): boolean =>
    isAddressKind(kind) &&
    !releasedByController &&
    present.some(({ id, reason }) => id === parent && ['OtherCluster', 'MarksDiscredited'].includes(reason));
  return present.some((entry) => entry.taken?.startsWith(TAKEN_OVER) === true || isOnAnothers(entry));
}

export const TAKEOVER_CAUTION =
  "Another cluster seems to use this Service's load balancer, and a new annotation makes this cluster's controller take it back.";

export function fateSentence({ address, outcome, why, isOverruled }: Fate & { address: string }): string {
  const subject = `${isHostname(address) ? 'Host name' : 'Address'} ${address}`;
  switch (outcome) {
    case 'released':
      return `${subject} is released for good${isOverruled ? `: ${why}` : ''}.`;
    case 'shared':
      return `${subject} stays for now: ${why}.`;
    case 'stays':
      return `${subject} stays: ${why}.`;
    case 'unknown':
      return `${subject} may be released for good. Mooring cannot tell: ${why}.`;
  }
}

/** Whoever is given a released address next also gets the traffic of every name that still points at it. */
export function dnsSentence(
  hostnames: readonly string[],
  fates: readonly (Fate & { address: string })[],
): string | undefined {
  const released = fates
    .filter(({ outcome }) => outcome === 'released' || outcome === 'unknown')
    .map(({ address }) => address);
  if (hostnames.length === 0 || released.length === 0) return undefined;
  // Nobody else is given a load balancer's host name.
  if (released.every(isHostname))
    return `The DNS for ${listed(hostnames, 10)} will lead nowhere, so remove or repoint it before you delete the Service.`;
  return (
    `A stranger can get ${listed(released)} once it is released, ` +
    `so before you delete the Service, remove or repoint the DNS for ${listed(hostnames, 10)}.`
  );
}

export const annotateCommand = ({ namespace, name }: Named, annotation: string): string =>
  `kubectl annotate --overwrite -n ${namespace} service/${name} ${annotation}=true`;

/** Undefined for an address that is no resource of its own, which no annotation keeps. */
export const keepCommand = (
  { entry }: AddressFate,
  service: Named,
  annotation: string | undefined,
): string | undefined =>
  annotation && isAddressKind(entry.kind) ? annotateCommand(service, annotation) : undefined;
