import type { Quota } from '../clouds/cloud.js';
import { Multimap } from '../support/multimap.js';
import { oneLine } from '../support/text.js';
import { timestamp, unique } from '../support/values.js';
import type { Examined } from './examine.js';
import type { Runaway } from './report.js';

const HOUR = 3_600_000;
/** Controllers back off to about a quarter of an hour, so even a tired retry loop makes this many in an hour. */
const FEWEST = 3;
/** A burst within one second must not read as thousands an hour. */
const SHORTEST_SPAN = 60_000;

/** Finds the owners that keep allocating addresses and attaching them to nothing, whether or not those may be deleted. */
export function findRunaways(all: readonly Examined[], quota: Quota | undefined, now: number): Runaway[] {
  const keyOf = ({ convention, owner }: Examined): string => `${convention?.name ?? ''}/${owner ?? ''}`;
  const createdAt = ({ resource }: Examined): number => resource.createdAt ?? 0;
  const recent = all.filter(
    (each) =>
      each.unit.asOrphan?.runawayRemedy !== undefined &&
      each.resource.otherUse === undefined &&
      each.verdict !== 'kept' &&
      now - createdAt(each) < HOUR,
  );
  const groups = new Multimap<Examined>();
  for (const each of recent) groups.add([keyOf(each)], each);

  return unique(recent.map(keyOf)).flatMap((key) => {
    const group = groups.get(key);
    const [first] = group;
    if (!first || group.length < FEWEST) return [];
    const { owner, unit } = first;
    const interval = Math.max(now - Math.min(...group.map(createdAt)), SHORTEST_SPAN) / group.length;
    const left = quota?.limit === undefined ? undefined : Math.max(quota.limit - quota.used, 0);
    return {
      convention: first.convention?.name ?? '',
      owner: owner === undefined ? null : oneLine(owner),
      count: group.length,
      perHour: Math.round(HOUR / interval),
      quotaGoneAt: left === undefined ? null : timestamp(now + left * interval),
      remedy: oneLine(unit.asOrphan?.runawayRemedy ?? ''),
    };
  });
}
