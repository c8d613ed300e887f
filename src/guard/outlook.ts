/** What a live Service's owner should know about its addresses, said while there is still time to act. */
import { keepWishOf } from '../conventions/convention.js';
import type { Notice } from '../kube/events.js';
import {
  dnsSentence,
  addressFates,
  fateSentence,
  isTakenOver,
  keepCommand,
  TAKEOVER_CAUTION,
  type AddressFate,
} from '../record/fates.js';
import { MOST_TRIES, planKeepAnnotation } from './keep-annotation.js';
import type { Observation } from './observation.js';

export interface Outlook {
  /** For the condition. It holds each notice's message, which is how the next pass knows what has been said. */
  sentences: string[];
  notices: Notice[];
}

export function outlookOf(observation: Observation): Outlook {
  const { record, learned, service, convention, settings, unreadable } = observation;
  if (!service || record.spec.teardown || unreadable !== undefined) return { sentences: [], notices: [] };
  const fates = addressFates({ ...record, status: learned }, keepWishOf(service, convention), settings.mode);
  const surprises = fates.map((fate) => overruled(fate, observation) ?? detached(fate, observation));
  const dns = dnsSentence(record.spec.hostnames ?? [], fates);
  const onDeletion = fates.map((fate, index) => surprises[index]?.message ?? fateSentence(fate));
  return {
    sentences: [
      ...(fates.length > 0 ? ['If this Service is deleted:'] : []),
      ...onDeletion,
      ...(dns ? [dns] : []),
    ],
    notices: [
      ...surprises.flatMap((notice) => notice ?? []),
      ...(dns ? [{ type: 'Normal' as const, reason: 'DNSOnReleasedAddress', message: dns }] : []),
    ],
  };
}

function overruled(fate: AddressFate, observation: Observation): Notice | undefined {
  const { address, entry, outcome, isOverruled } = fate;
  const { effects, hasGivenUp } = planKeepAnnotation(observation);
  // An address that nothing ties to the Service yet is no surprise: it is being made, and nobody has tried to keep it.
  const isMeantToStay = ['kept', 'borrowed', 'shared'].includes(entry.verdict);
  if (!isOverruled || !isMeantToStay || effects.length > 0) return undefined;
  const when =
    outcome === 'shared' ? 'if this Service is the last on its load balancer' : 'with this Service';
  const remedy = keepCommand(fate, observation.record.spec.service, observation.convention.keepAnnotation);
  const message = [
    `The cloud controller will still release ${address} for good ${when}, although Mooring leaves it (${entry.message}).`,
    hasGivenUp &&
      `Mooring added the annotation that prevents this ${MOST_TRIES} times and it did not last, so put it in your manifest.`,
    remedy && `To keep it, run "${remedy}".`,
    remedy && isTakenOver(observation.learned) && TAKEOVER_CAUTION,
  ];
  return { type: 'Warning', reason: 'AddressWillBeReleased', message: message.filter(Boolean).join(' ') };
}

/** People detach an address in order to keep it, and that alone keeps nothing. */
function detached({ address, entry }: AddressFate, { findings, settings }: Observation): Notice | undefined {
  const isLoose = findings.some(({ resource }) => resource.id === entry.id && resource.parent === undefined);
  if (entry.releasedByController !== 'Never' || !isLoose) return undefined;
  const result =
    settings.mode === 'enforce'
      ? 'Mooring will release it for good with the Service'
      : 'it will count as a leak, to be released, once the Service is deleted';
  const message = `Address ${address} is detached but is still this Service's, so ${result}. To keep it, run "mooring keep ${address}".`;
  return { type: 'Warning', reason: 'AddressDetached', message };
}
