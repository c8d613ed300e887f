import { unknown } from '../ownership/verdict.js';
import { listed, oneLine } from '../support/text.js';
import { timestamp } from '../support/values.js';
import { cascadeOf } from './coverage.js';
import type { Examined } from './examine.js';
import type { Finding, Hold } from './report.js';

export interface Setting {
  region: string;
  /** Everything could be read. */
  isComplete: boolean;
  orphanSince: number;
  hold: Hold | undefined;
}

/** A resource as the report shows it. Every text from the cloud is made safe for a terminal here. */
export function describe(examined: Examined, { region, isComplete, orphanSince, hold }: Setting): Finding {
  const { resource, owner, changedAt, staleMarks, verdict, proof } = examined;
  const ruling =
    verdict === 'owned' && !isComplete
      ? unknown('it looks leaked, but not everything could be read')
      : examined;
  const isOrphan = ruling.verdict === 'owned';
  const stale =
    staleMarks.length > 0
      ? `; it still has the marks of ${listed(staleMarks)}, which this cluster no longer has`
      : '';
  const shown = (text: string | undefined): string | null => oneLine(text ?? '') || null;
  return {
    kind: resource.kind,
    id: oneLine(resource.id),
    name: shown(resource.name),
    address: shown(resource.address),
    project: oneLine(resource.project),
    region: oneLine(region),
    convention: examined.convention?.name ?? null,
    owner: shown(owner),
    changedAt: changedAt === undefined ? null : timestamp(changedAt),
    tagged: examined.isTagged,
    verdict: ruling.verdict === 'owned' ? 'orphan' : ruling.verdict,
    reason: isOrphan ? 'Orphaned' : ruling.reason,
    message: oneLine(ruling.message + stale),
    proof: (isOrphan && proof) || null,
    parts: cascadeOf(examined).map(({ kind, id }) => ({ kind, id: oneLine(id) })),
    staleMarks: staleMarks.map((service) => oneLine(service)),
    doubt: isOrphan ? shown(examined.needsPlan) : null,
    orphanSince: isOrphan ? timestamp(orphanSince) : null,
    hold: isOrphan && hold ? { ...hold, message: oneLine(hold.message) } : null,
    deletion: null,
  };
}
