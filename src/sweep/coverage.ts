/** A plan deletes nothing that it does not list, and nothing that a struck-out entry needs or would be harmed by. */
import type { Resource } from '../clouds/cloud.js';
import { identity } from '../clouds/follow.js';
import type { Unit } from '../ownership/unit.js';
import { Multimap } from '../support/multimap.js';
import { oneLine } from '../support/text.js';
import type { Examined } from './examine.js';
import type { Finding, Report } from './report.js';

export const CHANGED = 'it has changed since the plan was made';

/** What the cloud deletes together with the resource. */
export function cascadeOf({ part, unit }: Examined): Resource[] {
  if (part !== unit.parts[0]) return [];
  return [
    ...unit.parts.flatMap(({ resource, isCascaded }) => (isCascaded ? resource : [])),
    ...(unit.pools ?? []),
  ];
}

/** Plans of earlier releases list no parts. Then only the time of the last change shows an addition. */
export function hasUnlistedParts(examined: Examined, { parts }: Finding): boolean {
  return parts !== undefined && cascadeOf(examined).some(({ id }) => !parts.some((part) => part.id === id));
}

/** Why the plan does not cover each of these, by identity. Those that it covers are absent. */
export function notCoveredBy(plan: Report, all: readonly Examined[]): Map<string, string> {
  const planned = new Map(plan.findings.map((finding) => [identity(finding), finding]));
  const reasons = new Map<string, string>();
  const staying = new Map<Unit, Resource>();
  for (const examined of all) {
    const why = whyNotListed(examined, planned.get(identity(examined.resource)));
    if (why === undefined) continue;
    reasons.set(identity(examined.resource), why);
    staying.set(examined.unit, examined.resource);
  }

  const affected = new Multimap<Unit>();
  for (const { unit, part } of all)
    affected.add([...(unit.companions ?? []), ...(part.neededBy ?? [])].map(identity), unit);
  // A Map's iterator also visits what is added on the way.
  for (const [unit, cause] of staying) {
    for (const other of unit.parts.flatMap(({ resource }) => affected.get(identity(resource)))) {
      if (!staying.has(other)) staying.set(other, cause);
    }
  }
  for (const { unit, resource } of all) {
    const cause = staying.get(unit);
    if (!cause || reasons.has(identity(resource))) continue;
    reasons.set(identity(resource), `it goes with ${cause.kind} ${cause.id}, which the plan does not cover`);
  }
  return reasons;
}

function whyNotListed(examined: Examined, planned: Finding | undefined): string | undefined {
  const unlisted = 'the plan does not list it as an orphan';
  // Someone who strikes an entry out may also tag or change it to be sure. It is no orphan then, and still struck out.
  if (examined.verdict !== 'owned')
    return !planned && ['kept', 'borrowed'].includes(examined.verdict) ? unlisted : undefined;
  if (planned?.verdict !== 'orphan') return unlisted;
  // What was reviewed may since have found a user that this cluster cannot see.
  if (hasUnlistedParts(examined, planned) || hasChangedSince(examined, planned)) return CHANGED;
  const doubt = oneLine(examined.needsPlan ?? '');
  const isShown =
    doubt === '' || planned.doubt === undefined || withoutIds(planned.doubt) === withoutIds(doubt);
  return isShown ? undefined : `the plan does not show this doubt: ${doubt}`;
}

/** A doubt names one example, which an earlier run of the same plan may have deleted. */
const withoutIds = (doubt: string | null): string => doubt?.replace(/load balancer \S+ to/, '') ?? '';

/** Plans of earlier releases, which list no parts, took no account of a pool's last change. */
function hasChangedSince({ unit, changedAt = 0 }: Examined, planned: Finding): boolean {
  const changes = unit.parts.map(({ resource }) => resource.updatedAt ?? resource.createdAt ?? 0);
  return (planned.parts ? changedAt : Math.max(...changes)) > (Date.parse(planned.changedAt ?? '') || 0);
}
