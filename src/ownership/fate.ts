/**
 * What becomes of an address when Services go. A verdict binds only Mooring: the cloud controller deletes by rules of
 * its own, and knows no tag or pin. Every prediction comes from here, and no deletion depends on one.
 */
import type { Mode } from '../kube/policy.js';
import { fullName, uidName, type Named } from '../kube/service.js';
import type { Assessment } from './evidence.js';
import type { Mark } from './unit.js';
import type { Verdict } from './verdict.js';

/** With `WithLastUser`, others are on the load balancer too, and the controller deletes it when the last one goes. */
export const CONTROLLER_RELEASES = ['WithService', 'WithLastUser', 'Never'] as const;
export type ControllerRelease = (typeof CONTROLLER_RELEASES)[number];

/** Whether a mark names one of the Services that go. */
export type Leaving = (mark: Mark) => boolean;

export function leavingOf(
  services: readonly (Named & { uid: string })[],
  clusterNames: readonly string[],
): Leaving {
  const names = new Set(services.flatMap((service) => [fullName(service), uidName(service)]));
  return (mark) => {
    const name = mark.uidName ?? mark.service;
    const isHere = !mark.cluster || clusterNames.length === 0 || clusterNames.includes(mark.cluster);
    // A mark that was cut short may be anyone's, and a needless warning costs less than a missing one.
    return name === undefined || (names.has(name) && isHere);
  };
}

/** When the controller deletes a part if no annotation asks it to keep the address. Undefined if it does not. */
export function controllerRelease(
  {
    part: { releasedAfter },
    unit,
    users,
    placement,
    evidence,
  }: Pick<Assessment, 'part' | 'unit' | 'users' | 'placement' | 'evidence'>,
  isLeaving: Leaving,
): Exclude<ControllerRelease, 'Never'> | undefined {
  if (!releasedAfter || evidence.isWishObeyed) return undefined;
  // No mark names the Services that are assigned to a pool's port.
  if (unit.madeFor === 'pool') {
    const isNeeded = users.some(({ peer }) => peer && !isLeaving({ service: fullName(peer) }));
    return isNeeded ? 'WithLastUser' : 'WithService';
  }
  // The controller goes by its own cluster name, which need not be one that Mooring was given.
  const isNameInDoubt = !releasedAfter.some(isLeaving) && !placement.elsewhere;
  const goes: Leaving = (mark) => isLeaving(isNameInDoubt ? { ...mark, cluster: undefined } : mark);
  if (releasedAfter.every(goes)) return 'WithService';
  return releasedAfter.some(goes) ? 'WithLastUser' : undefined;
}

/** What a finding or a record's entry says of one resource. */
export interface Judged {
  verdict: Verdict;
  message: string;
  /** Set if a record has proof of it, and so goes on watching it while it is shared. */
  proof?: string;
  /** If absent, the controller releases what is owned and nothing else. */
  releasedByController?: ControllerRelease;
}

/** `Honoured` if the controller obeys the Service's annotation, `Misspelt` if only Mooring takes it for a wish. */
export type KeepWish = 'None' | 'Misspelt' | 'Honoured';

export interface Fate {
  /** A `shared` address stays for now, and is released when its last user goes. */
  outcome: 'released' | 'shared' | 'stays' | 'unknown';
  /** Mooring would spare it, and the controller releases it all the same. Only the annotation prevents that. */
  isOverruled: boolean;
  /** Completes "it is released: ..." or "it stays: ...". */
  why: string;
}

const ASKED = 'its Service asks to keep it';

export function fateOf(judged: Judged, wish: KeepWish, mode: Mode = 'enforce'): Fate {
  const { verdict, message, releasedByController = verdict === 'owned' ? 'WithService' : 'Never' } = judged;
  const fate = (outcome: Fate['outcome'], why: string, isOverruled = false): Fate => ({
    outcome,
    why,
    isOverruled,
  });
  if (wish === 'Honoured') {
    const proviso =
      releasedByController === 'WithLastUser'
        ? '; the other Services on its load balancer must ask too, or the last to go releases it'
        : '';
    return fate('stays', ASKED + proviso);
  }
  const isSpared = verdict !== 'owned' || wish === 'Misspelt';
  if (releasedByController === 'WithLastUser') {
    const why = 'other Services share its load balancer, and the cloud controller releases it with the last';
    return fate('shared', why, verdict === 'kept' || verdict === 'borrowed');
  }
  if (releasedByController === 'WithService' && isSpared)
    return fate('released', 'the cloud controller deletes what it made, though Mooring would not', true);
  if (releasedByController === 'WithService' || (!isSpared && mode === 'enforce'))
    return fate('released', 'it was made for its Service');
  if (!isSpared)
    return fate('stays', `the cloud controller leaves it, and in ${mode} mode a person has to delete it`);
  if (verdict === 'shared' && judged.proof && mode === 'enforce')
    return fate('shared', `${message}, and it can be released once that ends`);
  return fate(verdict === 'unknown' ? 'unknown' : 'stays', verdict === 'owned' ? ASKED : message);
}
