/** What `addresses` and `explain` both say about addresses and verdicts. */
import type { Account } from '../addresses/account.js';
import { NO_QUOTA, type QuotaUse } from '../addresses/quota.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { programName, type Cell } from './terminal.js';

const MEANINGS = {
  owned: 'made for the Service, and deleted with it',
  kept: 'someone asked to keep it, so Mooring never deletes it',
  borrowed: 'a person made it or took it over, so Mooring never deletes it',
  shared: 'others use it too, so Mooring leaves it to them',
  foreign: "not this cluster's, so Mooring never deletes it",
  unproven: 'Mooring cannot prove whose it is, and leaves it for a person to judge',
  unknown: 'Mooring could not check it, and deletes nothing until it can',
  'in use': 'something in this cluster uses it, and Mooring has no record of it',
  leaked: 'made for this cluster, and nothing uses it or has asked to keep it',
};

export type VerdictWord = keyof typeof MEANINGS;

export function verdictWord({ verdict, reason }: Pick<Account, 'verdict' | 'reason'>): VerdictWord {
  return verdict === 'orphan' ? 'leaked' : reason === 'InUse' && verdict === 'shared' ? 'in use' : verdict;
}

export const legend = (words: readonly VerdictWord[]): Cell[][] =>
  unique(words).map((word) => [word, MEANINGS[word]]);

export function usersOf({ services, otherUsers, attachedTo, madeFor, state }: Account): string {
  const users = [...services, ...otherUsers];
  if (users.length > 0) return listed(users, 3);
  const origin = madeFor === null ? '' : ` (made for ${madeFor})`;
  return (state === 'inUse' && attachedTo !== null ? attachedTo : 'nobody') + origin;
}

export function quotaLines(quota: QuotaUse): string[] {
  const { kind, used, limit, free, problem, inUse, kept, leaked, releasing, idle, unproven, unchecked } =
    quota;
  const rest = Object.entries({
    'being released': releasing,
    'attached to nothing': idle,
    'that may be leaked': unproven,
    'not checked': unchecked,
    'that this list does not show':
      (used ?? 0) - (inUse + kept + leaked + releasing + idle + unproven + unchecked),
  }).flatMap(([words, count]) => (count > 0 ? `${count} ${words}` : []));
  const counts = [`${inUse} in use`, `${kept} kept`, `${leaked} leaked`, ...rest].join(', ');
  if (problem === NO_QUOTA) return [`Addresses: ${counts}.`];
  if (kind === null)
    return [
      `The quota cannot be read (${problem ?? ''}).`,
      `Addresses: ${counts}; how many are free is not known.`,
    ];
  return [
    limit === null
      ? `Quota of ${kind}s: ${counts}; there is no limit.`
      : `Quota of ${limit} ${kind}s: ${counts}, ${free ?? 0} free.`,
  ];
}

export const SWEEP_ADVICE = `To review what is leaked, and then release it: ${programName} sweep`;
