import type { Resource } from '../clouds/cloud.js';
import { unique } from '../support/values.js';
import { listed, oneLine } from '../support/text.js';
import { formatDuration } from '../support/duration.js';
import { KEEP_TAG } from '../ownership/tags.js';
import type { Verdict } from '../ownership/verdict.js';
import { inheritanceAdvice, inheritanceCause } from '../record/inheritance.js';
import { isAddressKind, label, unmatchedAddresses, type Inheritance, type Status } from '../record/record.js';
import { graceEndsAt, owned, type Step } from './steps.js';
import type { GuardFinding } from './judge.js';
import type { Observation } from './observation.js';
import { outlookOf } from './outlook.js';
import { tagWrites, unkeptAddresses, untaggable } from './tagging.js';

/** How far a pass's steps got. */
export interface Attempt {
  steps: readonly Step[];
  /** Why they stopped. Unless it is a failure, the cloud only said "not yet". */
  setback?: { why: string; isFailure: boolean };
  /** The reads were too old for the delete that they called for. */
  isTooSlow?: boolean;
  /** What the API server said when it refused to take the finalizer off. */
  refusal?: string;
}

export const RELEASE_REFUSED = 'ReleaseRefused';
const DELETE_FAILED = 'DeleteFailed';

/** The resource whose deletion this pass began. Asking again for one that will not go is not progress. */
export function firstDelete(
  { learned }: Observation,
  { steps: [step], setback }: Attempt,
): GuardFinding | undefined {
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

export function progressOf(observation: Observation, attempt: Attempt): Progress {
  if (!observation.record.spec.teardown) return whileLive(observation);
  return whenRefused(attempt) ?? whileHolding(observation, attempt) ?? whenClear(observation, attempt);
}

function whileLive(observation: Observation): Progress {
  const { learned, unreadable } = observation;
  const held = learned.resources.filter(({ verdict, proof }) => verdict === 'owned' || (unreadable && proof));
  const names = listed(held.map(label));
  if (unreadable !== undefined) {
    const message = `Deletion waits for ${names || 'the cloud to answer'}. The cloud cannot be read: ${unreadable}.`;
    return { phase: 'Active', reason: 'CloudUnreadable', message, isTrouble: true };
  }
  const awaited = names ? `for ${names}` : 'until the cloud confirms that this Service owns nothing';
  const { inheritedFrom } = learned;
  const left = inheritedFrom ? inherited(inheritedFrom) : unprotected(observation);
  const hold = `Deletion ${waits(observation)} ${awaited}.${left}`;
  const message = [hold, ...outlookOf(observation).sentences].join(' ');
  if (inheritedFrom) {
    const reason = inheritedFrom.contested ? 'ClaimedByAnotherCluster' : 'NeedsAdoption';
    return { phase: 'Active', reason, message, isTrouble: true };
  }
  return { phase: 'Active', reason: names ? 'InUse' : 'NothingOwned', message };
}

const inherited = (from: Inheritance): string =>
  ` Mooring will not clean up after this Service: its cloud resources are tagged by ${inheritanceCause(from)}.` +
  ` For the cluster's administrator: ${inheritanceAdvice(from)}.`;

/** No protection turns off silently: this names what Mooring would normally clean up here, and why it cannot. */
function unprotected({ findings }: Observation): string {
  const doubtful = findings.filter(({ verdict }) => ['unproven', 'unknown', 'foreign'].includes(verdict));
  const names = listed(doubtful.map(({ resource }) => label(resource)));
  return doubtful[0] ? ` Mooring will not delete ${names}: ${oneLine(doubtful[0].message, 300)}.` : '';
}

function whenRefused({ refusal }: Attempt): Progress | undefined {
  if (refusal === undefined) return undefined;
  const waitingFor = "the removal of Mooring's finalizer";
  const message = `Deletion waits for ${waitingFor}. The API server refuses it: ${refusal}.`;
  return { phase: 'Deleting', reason: RELEASE_REFUSED, waitingFor, message, isTrouble: true };
}

const waits = ({ settings }: Observation): string => (settings.mode === 'audit' ? 'would wait' : 'waits');

/** Undefined once nothing is owned, unknown, or still to be protected. */
function whileHolding(observation: Observation, { setback, isTooSlow }: Attempt): Progress | undefined {
  const { learned, unreadable, settings } = observation;
  const holding = (reason: string, waitingFor: string, advice: string, isTrouble = false): Progress => ({
    phase: 'Deleting',
    reason,
    waitingFor,
    message: `Deletion ${waits(observation)} for ${waitingFor}. ${advice}.`,
    isTrouble,
  });

  if (unreadable !== undefined) {
    const unconfirmed = listed(learned.resources.filter(({ gone, proof }) => proof && !gone).map(label));
    const advice = `The cloud cannot be read: ${unreadable}`;
    return holding('CloudUnreadable', unconfirmed || 'the cloud to answer', advice, true);
  }

  const remaining = owned(observation).map(({ resource }) => resource);
  const names = listed(remaining.map(label));
  const unkept = listed(unkeptAddresses(observation).map(label));
  const keeping = `the tag ${KEEP_TAG} on ${unkept}`;

  if (setback?.isFailure && (names || unkept)) {
    return holding('CloudRefused', names || keeping, `Mooring keeps trying, after: ${setback.why}`, true);
  }
  if (graceEndsAt(observation) !== undefined) {
    const grace = formatDuration(settings.controllerGrace);
    const advice = observation.service
      ? `The cloud controller has ${grace} to clean up before Mooring steps in`
      : `The Service vanished unseen, so Mooring gives it ${grace} to come back`;
    if (names || observation.service)
      return holding('WaitingForController', names || 'the cloud controller', advice);
  }
  const [unchecked] = observation.findings.filter(({ verdict }) => verdict === 'unknown');
  if (unchecked) {
    return holding(
      'Unchecked',
      label(unchecked.resource),
      `Mooring cannot judge it: ${oneLine(unchecked.message, 300)}`,
      true,
    );
  }
  if (isTooSlow) {
    const advice = `The cloud answers too slowly to delete safely: one look takes over ${formatDuration(settings.maxReadAge)} (--max-read-age)`;
    return holding('CloudTooSlow', names, advice, true);
  }
  if (settings.mode === 'audit' && (names || unkept)) {
    const advice = `Mooring is in audit mode; it would ${names ? 'delete them' : 'write that tag'}`;
    return holding(names ? 'WouldDelete' : 'WouldKeep', names || keeping, advice, true);
  }
  if (names && settings.mode === 'hold') {
    return holding(
      'WaitingForOperator',
      names,
      "Mooring is in hold mode, so ask the cluster's administrator to delete them in the cloud",
      true,
    );
  }
  const failing = remaining.find((resource) => hasFailedDelete(resource, observation));
  if (failing) {
    const advice = `Each delete of ${label(failing)} is accepted and ends in ERROR; ask the cloud's operator why. Mooring keeps trying`;
    return holding(DELETE_FAILED, names, advice, true);
  }
  if (names) {
    const busy = remaining.find((resource) => resource.busy);
    const awaited = owned(observation)[0]?.part.waitsFor;
    const delay = setback?.why ?? (busy ? `${label(busy)} is ${busy.busy ?? ''}` : awaited);
    return holding('Deleting', names, `Mooring is deleting them${delay ? `; ${delay}` : ''}`);
  }
  return unkept ? holding('KeepingAddress', keeping, 'The address stays') : undefined;
}

/** It stays so during the next try, or the reason would change with every one. */
function hasFailedDelete({ id, failed, busy }: Resource, { record: { status } }: Observation): boolean {
  const wasTried = status.resources.some((entry) => entry.id === id && entry.deletingSince);
  return wasTried && (failed !== undefined || (busy !== undefined && status.reason === DELETE_FAILED));
}

/** The record is all that protects a resource until its tags say the same. */
export function awaitingTags(observation: Observation, { setback }: Attempt): Progress | undefined {
  const names = listed(unique(tagWrites(observation).map(({ resource }) => label(resource))));
  const isAudit = observation.settings.mode === 'audit';
  if (!names || !(isAudit || setback?.isFailure)) return undefined;
  const cause = isAudit
    ? 'Mooring is in audit mode, and writes no tags'
    : `Mooring keeps trying, after: ${setback?.why ?? ''}`;
  const message = `Mooring keeps track of this Service until the tags of ${names} are up to date. ${cause}.`;
  const reason = isAudit ? 'WouldUntag' : 'CloudRefused';
  return { phase: 'Settling', reason, message, waitingFor: `the tags of ${names}`, isTrouble: true };
}

/** Whether the record's settle time had run out when this look was judged. */
export function isSettled({ record, settings, now }: Observation): boolean {
  const { phase, since } = record.status;
  return phase === 'Unverified' || (phase === 'Settling' && now >= Date.parse(since) + settings.settle);
}

const LEFT_BECAUSE: Record<Verdict, string> = {
  owned: 'still to be deleted',
  kept: 'kept on request',
  foreign: "another cluster's or project's",
  shared: 'shared with others',
  borrowed: 'supplied or changed by a person',
  unproven: "not proven to be this Service's",
  unknown: 'not checked',
};

/**
 * An address that no look found may be in another project. But if the rest was proven here, and no other address was seen,
 * the controller made and released it between two looks.
 */
function unaccountedAddresses({ record, learned }: Observation): string[] {
  const { resources, matchedAddresses } = learned;
  const hasSeenOne = matchedAddresses.length > 0 || resources.some(({ kind }) => isAddressKind(kind));
  const wasFleeting = !hasSeenOne && resources.some(({ proof }) => proof);
  return wasFleeting ? [] : unmatchedAddresses({ ...record, status: learned });
}

function whenClear(observation: Observation, attempt: Attempt): Progress {
  const { record, findings } = observation;
  const doubts = [
    ...findings.filter(({ verdict }) => verdict === 'unproven').map(({ resource }) => label(resource)),
    ...untaggable(observation).map(label),
    ...unaccountedAddresses(observation).map((address) => `address ${address}`),
  ];
  if (isSettled(observation) && doubts.length > 0) {
    const waitingFor = listed(doubts);
    const message =
      `Mooring cannot account for ${waitingFor}, and has left it alone. ` +
      `For the cluster's administrator: check the cloud, then run "mooring settle ${record.uid}".`;
    return { phase: 'Unverified', reason: 'Unverified', message, waitingFor, isTrouble: true };
  }

  const claimed = listed(stillClaimed(observation));
  if (claimed) {
    const message = `Another Service points at ${claimed}. Mooring leaves it while it does, and can delete it if that Service goes without using it.`;
    return { phase: 'Settling', reason: 'AwaitingHandover', message, waitingFor: claimed };
  }
  const awaiting = awaitingTags(observation, attempt);
  if (awaiting) return awaiting;
  const left = listed(
    findings.map(({ resource, verdict }) => `${label(resource)} (${LEFT_BECAUSE[verdict]})`),
  );
  const message = `Nothing that this Service owned remains in the cloud.${left && ` Left in place: ${left}.`}`;
  return { phase: 'Settling', reason: 'ResourcesGone', message };
}

/** Shared resources that no other record has taken over yet. */
export const stillClaimed = ({ learned }: Observation): string[] =>
  learned.resources.filter(({ verdict, proof, gone }) => verdict === 'shared' && proof && !gone).map(label);
