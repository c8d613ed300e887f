/** In a large cluster nearly all is in use, and judging it all would take most of the leader's memory. */
import type { Assessment } from '../ownership/evidence.js';
import { judge, type Cluster } from '../ownership/rules.js';
import type { Part, Unit } from '../ownership/unit.js';

export interface Sorted {
  /** The parts that are still to be judged, with the rest of their units. */
  open: Assessment[];
  /** The same, and the head of each unit in use, which shows whose a cluster name is. */
  weighed: Assessment[];
  inUse: Part[];
}

/** No proof and no other verdict can make such a part an orphan or unknown, so no other verdict rests on judging it. */
export const isInUse = ({ evidence, unit }: Assessment, own: Cluster): boolean =>
  unit.asOrphan?.runawayRemedy === undefined && judge(evidence, { isReviewed: true }, own).reason === 'InUse';

/** Assesses one unit at a time, and keeps little of those whose wanted parts can all be omitted. */
export function sortOut(
  units: readonly Unit[],
  assess: (unit: Unit) => Assessment[],
  isWanted: (part: Part, unit: Unit) => boolean,
  isOmitted: (assessed: Assessment) => boolean,
): Sorted {
  const sorted: Sorted = { open: [], weighed: [], inUse: [] };
  for (const unit of units) {
    const all = assess(unit);
    const wanted = all.filter(({ part }) => isWanted(part, unit));
    if (wanted.every(isOmitted)) {
      sorted.inUse.push(...wanted.map(({ part }) => part));
      sorted.weighed.push(...all.slice(0, 1));
    } else {
      sorted.open.push(...all);
      sorted.weighed.push(...all);
    }
  }
  return sorted;
}
