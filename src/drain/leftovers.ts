/** What the sweep finds of this cluster's that no Service's record covers. A drain reports it, and deletes only what all Services shared. Pure. */
import { identity } from '../clouds/follow.js';
import type { Service } from '../kube/service.js';
import { controllerRelease, leavingOf } from '../ownership/fate.js';
import { NO_PROOF } from '../ownership/rules.js';
import type { Examined } from '../sweep/examine.js';
import { withProviso, type Item } from './report.js';

/** Its tags, its project or its backends show it to be another cluster's, as do those of what it belongs to. */
export function neighboursIn(examined: readonly Examined[]): (each: Examined) => boolean {
  const isElsewhere = ({ reason, placement }: Examined): boolean =>
    (reason === 'OtherCluster' && placement.tie !== 'nodes') ||
    reason === 'OtherProject' ||
    placement.elsewhere !== undefined;
  const companions = new Set(
    examined.filter(isElsewhere).flatMap(({ unit }) => (unit.companions ?? []).map(identity)),
  );
  return (each) =>
    isElsewhere(each) ||
    (companions.has(identity(each.resource)) && !each.isTagged && each.placement.tie !== 'nodes');
}

/** `leaving` are the Services with no record that the controller has yet to clean up after. */
export function leftovers(
  examined: readonly Examined[],
  covered: readonly Item[],
  names: readonly string[],
  leaving: readonly Service[] = [],
): Item[] {
  const isLeaving = leavingOf(leaving, names);
  const known = new Set(covered.map(({ resource }) => identity(resource)));
  const isNeighbours = neighboursIn(examined);
  const listeners = examined.flatMap((each) => guestListeners(each, names));
  const wholes = examined
    .filter((each) => !isNeighbours(each) && mayBeOurs(each, names))
    .map((each): Item => {
      const { resource, owner, verdict, reason, message } = each;
      const services = owner === undefined || each.unit.madeFor ? [] : [owner];
      const item = { resource, services, verdict, reason, message };
      if (verdict === 'kept' || verdict === 'borrowed') {
        const isExposed = leaving.length > 0 && controllerRelease(each, isLeaving) === 'WithService';
        return { ...item, outcome: 'stays', message: isExposed ? withProviso(message) : message };
      }
      if (each.unit.servesAll) {
        const message = 'the whole cluster shared it, and nothing uses it';
        return verdict === 'owned'
          ? { ...item, outcome: 'toRelease', message }
          : { ...item, outcome: 'stays' };
      }
      if (isSharedByCluster(each))
        return {
          ...item,
          outcome: 'remains',
          message: 'the whole cluster shared it, and no Service was seen to use it',
        };
      if (verdict !== 'owned') return { ...item, outcome: 'remains' };
      return {
        ...item,
        outcome: 'remains',
        message: `it leaked earlier, and "mooring sweep" can delete it: ${message}`,
      };
    });
  return [...wholes, ...listeners].filter(({ resource }) => !known.has(identity(resource)));
}

/** The sweep lists a load balancer for its listeners too. A person's stays, but the cluster's listeners on it remain. */
function guestListeners({ part, unit, placement, verdict }: Examined, names: readonly string[]): Item[] {
  if (part !== unit.parts[0] || !part.brought || verdict === 'kept' || placement.tie !== 'nodes') return [];
  return unit.parts
    .filter(({ role, mark }) => role === 'listener' && names.includes(mark?.cluster ?? ''))
    .map(({ resource, mark }) => ({
      resource,
      services: mark?.service ? [mark.service] : [],
      outcome: 'remains',
      verdict: 'unproven',
      reason: NO_PROOF.reason,
      message:
        "it has this cluster's name, on a load balancer that stays, and no Service here has a record of it",
    }));
}

const isSharedByCluster = ({ unit }: Examined): boolean =>
  unit.madeFor === 'cluster' && (unit.usedBy ?? []).length > 0;

function mayBeOurs(each: Examined, names: readonly string[]): boolean {
  const { isTagged, placement, part, unit, verdict } = each;
  // Another cluster with the same ID may be using it. Whatever of this cluster's does is reported itself.
  if (isSharedByCluster(each)) return (part.neededBy ?? []).length === 0;
  if (isTagged || placement.tie === 'nodes' || verdict === 'owned') return true;
  return [part.mark, ...(unit.sharers ?? [])].some((mark) => names.includes(mark?.cluster ?? ''));
}
