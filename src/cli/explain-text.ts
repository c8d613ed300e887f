/** `explain` for a person: what happened, what it means, and what to do. */
import type { Account } from '../addresses/account.js';
import type { Answer } from '../addresses/answer.js';
import type { Survey } from '../addresses/inventory.js';
import type { QuotaUse } from '../addresses/quota.js';
import type { ControllerFailure } from '../admin/controller-failure.js';
import type { Explanation } from '../admin/explanation.js';
import { asTree } from '../admin/tree.js';
import type { HistoryEntry } from '../record/history.js';
import { danglingDns, isAddressKind, label, type Entry } from '../record/record.js';
import { counted, listed } from '../support/text.js';
import { legend, quotaLines, SWEEP_ADVICE, usersOf } from './address-words.js';
import { age, tableId } from './sweep-table.js';
import { print, printSection, printTable, programName, type Cell } from './terminal.js';

const MOST_EVENTS = 15;

/** What the project's quotas are wasted on. Read only for a Service that a quota holds up. */
export interface Leaks {
  /** Null if the cloud could not be read. */
  quota: QuotaUse | null;
  leaked: Survey['leaks'];
  problems: string[];
}

const PHASES: Record<NonNullable<Explanation['phase']>, string> = {
  Active: 'Mooring keeps track of its cloud resources',
  Deleting: 'its cloud resources are not all confirmed gone yet',
  Settling: 'the clean-up is done, and Mooring watches a while for late resources',
  Unverified: `Mooring left something that a person must look at, and then run ${programName} settle`,
  Inert: 'Mooring cannot use its record of this Service, and does nothing',
  Unrecorded: 'Mooring has no record of its cloud resources yet',
};

const PRESENCES: Record<Answer['presence'], string> = {
  present: '',
  gone: 'gone',
  absent: 'not in the cloud; Mooring did not see it go',
  unknown: 'it may still exist',
};

const ACTORS: Record<HistoryEntry['by'], string> = {
  controller: ' by the cloud controller',
  guard: ' by Mooring',
  sweep: ' by a sweep',
  drain: ' by a drain',
  unknown: '',
};

export function printAnswer(answer: Answer, now: number): void {
  const { subject, presence, kind, id, address, verdict, message, services, addresses, history } = answer;
  const own = addresses.find((account) => account.id === id);
  const word = verdict === 'orphan' ? 'leaked' : verdict;
  const isReleased = presence === 'gone' && kind !== null && isAddressKind(kind);
  fields([
    [
      'Resource:',
      kind === null
        ? `address ${subject}`
        : `${kind} ${isAddressKind(kind) ? `${address ?? ''} (${id ?? ''})` : (id ?? '')}`,
    ],
    [
      'Now:',
      isReleased
        ? 'released. The cloud can give it to anyone, so no DNS name should point at it.'
        : PRESENCES[presence],
    ],
    own
      ? ['Used by:', `${usersOf(own)}, for ${age(own.since, now)}`]
      : [presence === 'present' ? 'Service:' : 'Was of:', listed(services)],
    ['Verdict:', word === null ? '' : `${word}: ${message ?? ''}`],
    ...addresses.map((account) => outlookField(account, account === own)),
    ...answer.blindSpots.map((blindSpot) => ['Not checked:', blindSpot]),
  ]);
  printSection('History:', history.map(historyRow));
  if (verdict === 'orphan') {
    print();
    print(SWEEP_ADVICE);
  }
}

const outlookField = ({ address, outlook }: Account, isSubject: boolean): string[] =>
  isSubject ? ['Outlook:', outlook] : ['Its address:', `${address} ${outlook}`];

export function printExplanation(explanation: Explanation, leaks: Leaks | undefined, now: number): void {
  const { resources, unmatchedAddresses, onDeletion, events, otherRecords, controllerFailure } = explanation;
  fields(heading(explanation, now));
  if (controllerFailure) printFailure(controllerFailure, explanation, leaks, now);
  printSection('Resources:', [
    ...asTree(resources).map(({ node, branch }) => resourceRow(node, branch)),
    ...unmatchedAddresses.map((address) => [
      `address ${address}`,
      '-',
      'not found',
      "the Service's status shows it, and the cloud has not",
    ]),
  ]);
  printSection('What the verdicts mean:', legend(resources.map(({ verdict }) => verdict)));
  printSection(
    explanation.service === 'live' ? 'If it is deleted:' : 'As it is being deleted:',
    onDeletion.map((line) => [line]),
  );
  printSection('What became of its resources:', explanation.history.map(historyRow));
  printSection(
    'Events:',
    events.slice(-MOST_EVENTS).map(({ time, type, reason, message }) => {
      return [age(time, now), { text: reason, colour: type === 'Warning' ? 'yellow' : undefined }, message];
    }),
  );
  printSection(
    'Mooring also tracks other Services that had this name:',
    otherRecords.map((uid) => [`${programName} explain ${uid}`]),
  );
}

function heading(explanation: Explanation, now: number): string[][] {
  const { uid, namespace, name, service, held, source, phase, reason, message, since, blockedBy } =
    explanation;
  const named = [namespace, name].filter(Boolean).join('/');
  const isHidden = source === 'service' && phase === null && held;
  return [
    ['Service:', `${named} (${service}${held ? ', held by Mooring' : ''})`],
    ['Address:', explanation.addresses.join(', ')],
    ['DNS:', dnsOf(explanation)],
    ['Record:', source === 'record' ? `kubectl get lbrecord ${uid ?? ''}` : ''],
    ['Source:', isHidden ? "the Service and its Events, since you may not read Mooring's record of it" : ''],
    ['State:', phase ? `${phase}${since ? ` for ${age(since, now)}` : ''}: ${PHASES[phase]}` : ''],
    [
      'Waits for:',
      blockedBy === 'the guard'
        ? 'the guard, which is the part of Mooring that runs in the cluster'
        : (blockedBy ?? ''),
    ],
    ['Message:', reason && message ? `${message} (${reason})` : message],
  ];
}

function dnsOf({ service, phase, hostnames, addresses }: Explanation): string {
  const isLeaving = service !== 'live' || (phase ?? 'Active') !== 'Active';
  const warning = isLeaving ? danglingDns({ hostnames, addresses: [...addresses] }) : undefined;
  return warning ?? hostnames.join(', ');
}

function printFailure(
  failure: ControllerFailure,
  { service, addresses }: Explanation,
  leaks: Leaks | undefined,
  now: number,
): void {
  const task = service !== 'live' ? 'delete' : addresses.length > 0 ? 'update' : 'create';
  const next = leaks
    ? quotaAdvice(leaks)
    : ["It keeps trying. If the cause is not in the Service's manifest, show it to the cluster's operator."];
  printSection(
    `The cloud controller cannot ${task} its load balancer (last tried ${age(failure.time, now)} ago):`,
    [[{ text: failure.message, colour: 'red' }], ...next.map((line) => [line])],
  );
}

function quotaAdvice({ quota, leaked, problems }: Leaks): string[] {
  const cause =
    'A quota of the cloud is used up. The controller keeps trying, and succeeds once there is room.';
  if (!quota || problems.length > 0) {
    return [
      cause,
      `How much of it is leaked cannot be told: ${problems.join('; ')}`,
      `Ask the cluster's operator to run: ${programName} addresses`,
    ];
  }
  const isSure = quota.unchecked + quota.unproven === 0;
  const leaks = leaked.map(({ kind, count }) => counted(count, kind)).join(', ');
  return [
    cause,
    ...quotaLines(quota),
    ...(leaks
      ? [`Leaked: ${leaks}.`, SWEEP_ADVICE]
      : [
          `Nothing is ${isSure ? '' : 'known to be '}leaked. Have the quota raised, or see what could go: ${programName} addresses`,
        ]),
  ];
}

function resourceRow(entry: Entry, branch: string): Cell[] {
  const { id, verdict, gone, reason, message, deletingSince } = entry;
  const isWorrying = !gone && ['unknown', 'unproven', 'foreign'].includes(verdict);
  const progress = gone ? ', gone' : deletingSince ? ', deleting' : '';
  return [
    branch + label(entry),
    tableId(id),
    { text: verdict + progress, colour: isWorrying ? 'yellow' : undefined },
    `${reason}: ${message}`,
  ];
}

function historyRow(entry: HistoryEntry): Cell[] {
  const { at, owner = '-', outcome, by, user, message } = entry;
  const done = { deleted: 'deleted', deleting: 'deletion begun', kept: 'left in place' }[outcome];
  return [
    at.replace(/\.\d+Z$/, 'Z'),
    owner,
    label(entry),
    `${done}${ACTORS[by]}${user ? ` (${user})` : ''}: ${message}`,
  ];
}

const fields = (rows: readonly string[][]): void => printTable(rows.filter(([, value]) => value));
