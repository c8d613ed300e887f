import { formatDuration } from '../support/duration.js';
import type { Examined } from './examine.js';
import type { Hold } from './report.js';

/** How far a sweep may go. The rules say what is an orphan; these say which orphans may be deleted. */
export interface Limits {
  includeUntagged: boolean;
  minAge: number;
  maxDeletes: number;
  /** How long one resource may take to go. */
  deleteTimeout: number;
}

export interface HoldInput extends Limits {
  hasPlan: boolean;
  /** Why the plan does not cover it. */
  notInPlan: string | undefined;
  /** The time since anything in its unit last changed, if that is known. */
  age: number | undefined;
  /** How long it has been known as an orphan. */
  idleTime: number;
}

export function holdOn({ unit, isTagged, needsPlan }: Examined, facts: HoldInput): Hold | undefined {
  const { notInPlan, minAge, age } = facts;
  if (notInPlan !== undefined) return { reason: 'NotInPlan', message: notInPlan };
  if (!isTagged && !facts.includeUntagged) {
    const flags = needsPlan === undefined ? '--include-untagged' : '--include-untagged and a --plan';
    return { reason: 'Untagged', message: `it lacks this cluster's tag, so it needs ${flags}` };
  }
  if (needsPlan !== undefined && !facts.hasPlan) {
    return { reason: 'NeedsPlan', message: `${needsPlan}, so it needs a --plan` };
  }
  if (age === undefined && unit.asOrphan?.isUndated) {
    const message = `the cloud gives it no date, so it must stay an orphan for the minimum age of ${formatDuration(minAge)}, which a --plan of that age shows`;
    return facts.idleTime < minAge ? { reason: 'TooYoung', message } : undefined;
  }
  if (minAge > 0 && (age === undefined || age < minAge)) {
    const what = age === undefined ? 'it may have changed' : 'it changed';
    return { reason: 'TooYoung', message: `${what} within the minimum age of ${formatDuration(minAge)}` };
  }
  const { idleFor = 0 } = unit.asOrphan ?? {};
  if (facts.idleTime < idleFor && idleFor > 0) {
    const message = `it must stay unused for ${formatDuration(idleFor)}, which a --plan of that age shows`;
    return { reason: 'NotIdleLongEnough', message };
  }
  return undefined;
}
