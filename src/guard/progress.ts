import type { Finding } from '../conventions/convention.js';
import { listed } from '../support/text.js';
import { formatDuration } from '../support/duration.js';
import { KEEP_TAG } from '../ownership/tags.js';
import { label, unmatchedAddresses, type Status } from '../record/record.js';
import { graceEndsAt, owned, unkeptAddresses, type Step } from './steps.js';
import type { Survey } from './survey.js';

/** How far a pass's steps got. */
export interface Attempt {
  steps: readonly Step[];
  /** Why they stopped. Unless it is a failure, the cloud only said "not yet". */
  setback?: { why: string; isFailure: boolean };
}

/** The resource whose deletion this pass began. Asking again for one that will not go is not progress. */
export function firstDelete({ learned }: Survey, { steps: [step], setback }: Attempt): Finding | undefined {
  if (step?.type !== 'delete' || setback?.isFailure) return undefined;
  const isRepeat = learned.resources.some(
    ({ id, deletingSince }) => id === step.finding.resource.id && deletingSince,
  );
  return isRepeat ? undefined : step.finding;
}

/** Where a Service's resources stand, in the words that record, condition and Event all use. */
export interface Progress {
  phase: Status['phase'];
  reason: string;
  /** Its first sentence names what is awaited, and is what `kubectl delete` prints. */
  message: string;
  waitingFor?: string;
  isTrouble?: boolean;
}

export function progressOf(survey: Survey, attempt: Attempt): Progress {
  if (!survey.record.spec.teardown) return whileLive(survey);
  return whileHolding(survey, attempt) ?? whenClear(survey);
}

function whileLive(survey: Survey): Progress {
  const { learned, unreadable } = survey;
  const held = learned.resources.filter(({ verdict, proof }) => verdict === 'owned' || (unreadable && proof));
  const names = listed(held.map(label));
  if (unreadable !== undefined) {
    const message = `Deletion waits for ${names || 'the cloud to answer'}. The cloud cannot be read: ${unreadable}.`;
    return { phase: 'Active', reason: 'CloudUnreadable', message, isTrouble: true };
  }
  return held.length > 0
    ? { phase: 'Active', reason: 'InUse', message: `Deletion ${waits(survey)} for ${names}.` }
    : {
        phase: 'Active',
        reason: 'NothingOwned',
        message: `Deletion ${waits(survey)} until the cloud confirms that this Service owns nothing.`,
      };
}

const waits = ({ settings }: Survey): string => (settings.mode === 'audit' ? 'would wait' : 'waits');

/** Undefined once nothing is owned, unknown, or still to be protected. */
function whileHolding(survey: Survey, { setback }: Attempt): Progress | undefined {
  const { learned, unreadable, settings } = survey;
  const holding = (reason: string, waitingFor: string, advice: string, isTrouble = false): Progress => ({
    phase: 'Deleting',
    reason,
    waitingFor,
    message: `Deletion ${waits(survey)} for ${waitingFor}. ${advice}.`,
    isTrouble,
  });

  if (unreadable !== undefined) {
    const unconfirmed = listed(learned.resources.filter(({ gone, proof }) => proof && !gone).map(label));
    const advice = `The cloud cannot be read: ${unreadable}`;
    return holding('CloudUnreadable', unconfirmed || 'the cloud to answer', advice, true);
  }

  const remaining = owned(survey).map(({ resource }) => resource);
  const names = listed(remaining.map(label));
  const unkept = listed(unkeptAddresses(survey).map(label));
  const keeping = `the tag ${KEEP_TAG} on ${unkept}`;

  if (setback?.isFailure && (names || unkept)) {
    return holding('CloudRefused', names || keeping, `Mooring keeps trying, after: ${setback.why}`, true);
  }
  if (graceEndsAt(survey) !== undefined) {
    const grace = formatDuration(settings.controllerGrace);
    const advice = survey.service
      ? `The cloud controller has ${grace} to clean up before Mooring steps in`
      : `The Service vanished unseen, so Mooring gives it ${grace} to come back`;
    if (names || survey.service)
      return holding('WaitingForController', names || 'the cloud controller', advice);
  }
  if (settings.mode === 'audit' && (names || unkept)) {
    const advice = `Mooring is in audit mode; it would ${names ? 'delete them' : 'write that tag'}`;
    return holding(names ? 'WouldDelete' : 'WouldKeep', names || keeping, advice, true);
  }
  if (names && settings.mode === 'hold') {
    return holding('WaitingForOperator', names, 'Mooring is in hold mode: a person has to delete them', true);
  }
  if (names) {
    const busy = remaining.find((resource) => resource.busy);
    const delay = setback?.why ?? (busy && `${label(busy)} is ${busy.busy ?? ''}`);
    return holding('Deleting', names, `Mooring is deleting them${delay ? `; ${delay}` : ''}`);
  }
  return unkept ? holding('KeepingAddress', keeping, 'The address stays') : undefined;
}

/** Whether the record's settle time had run out when this look was judged. */
export function isSettled({ record, settings, now }: Survey): boolean {
  const { phase, since } = record.status;
  return phase === 'Unverified' || (phase === 'Settling' && now >= Date.parse(since) + settings.settle);
}

function whenClear(survey: Survey): Progress {
  const { record, learned, findings } = survey;
  const doubts = [
    ...findings.filter(({ verdict }) => verdict === 'unproven').map(({ resource }) => label(resource)),
    ...unmatchedAddresses({ ...record, status: learned }).map((address) => `address ${address}`),
  ];
  if (isSettled(survey) && doubts.length > 0) {
    const waitingFor = listed(doubts);
    const message =
      `Mooring cannot account for ${waitingFor}, and has left it alone. ` +
      `Check the cloud, then run "mooring settle ${record.uid}".`;
    return { phase: 'Unverified', reason: 'Unverified', message, waitingFor, isTrouble: true };
  }

  const claimed = listed(stillClaimed(survey));
  if (claimed) {
    const message = `Another Service points at ${claimed}. The record keeps watch until that Service takes it or goes.`;
    return { phase: 'Settling', reason: 'AwaitingHandover', message, waitingFor: claimed };
  }
  const left = listed(findings.map(({ resource, verdict }) => `${label(resource)} (${verdict})`));
  const message = `Nothing that this Service owned remains in the cloud.${left && ` Left in place: ${left}.`}`;
  return { phase: 'Settling', reason: 'ResourcesGone', message };
}

/** Shared resources that no other record has taken over yet. */
export const stillClaimed = ({ learned }: Survey): string[] =>
  learned.resources.filter(({ verdict, proof, gone }) => verdict === 'shared' && proof && !gone).map(label);
