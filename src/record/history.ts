/** What the history says, and how it is searched. */
import { z } from 'zod';
import { VERDICTS } from '../ownership/verdict.js';
import { oneLine } from '../support/text.js';

export const OUTCOMES = ['deleted', 'deleting', 'kept'] as const;
export const ACTORS = ['controller', 'guard', 'sweep', 'drain', 'unknown'] as const;

/** Stored, and printed by `history -o json`. A new field needs a new `formatVersion` of the page. */
export const HistoryEntrySchema = z.object({
  at: z.iso.datetime(),
  /** `deleting`: the cloud accepted a delete, and nobody has yet seen the resource gone. */
  outcome: z.enum(OUTCOMES),
  /** Mooring knows its own deletes at first hand. It infers `controller`, and says `unknown` where it cannot. */
  by: z.enum(ACTORS),
  /** The Kubernetes user who ran the command. Absent for what the installed Mooring did by itself. */
  user: z.string().optional(),
  kind: z.string(),
  id: z.string(),
  name: z.string().optional(),
  address: z.string().optional(),
  /** Whose it was: `namespace/name` for a Service. */
  owner: z.string().optional(),
  serviceUID: z.string().optional(),
  /** Mooring's last verdict on it. */
  verdict: z.enum(VERDICTS).optional(),
  /** The evidence, as a code and as a phrase. */
  reason: z.string(),
  message: z.string(),
  /** Its marks, which can no longer be looked up once it is gone. */
  description: z.string().optional(),
  tags: z.array(z.string()).optional(),
});

export type HistoryEntry = z.infer<typeof HistoryEntrySchema>;

const LONGEST_TEXT = 400;
const MOST_TAGS = 10;

/** Tenants write some of this text. It must neither act on a terminal nor make a page too large to store. */
export function bounded(entry: HistoryEntry): HistoryEntry {
  const clipped = (text: string | undefined): string | undefined =>
    oneLine(text ?? '', LONGEST_TEXT) || undefined;
  return {
    ...entry,
    id: oneLine(entry.id, LONGEST_TEXT),
    user: clipped(entry.user),
    name: clipped(entry.name),
    address: clipped(entry.address),
    owner: clipped(entry.owner),
    message: oneLine(entry.message, LONGEST_TEXT),
    description: clipped(entry.description),
    tags: entry.tags?.slice(0, MOST_TAGS).map((tag) => oneLine(tag, LONGEST_TEXT)),
  };
}

/** Entries with one key tell of one event. A resource goes once, but can be kept by one Service after another. */
export const keyOf = ({ outcome, kind, id, serviceUID = '' }: HistoryEntry): string =>
  outcome === 'kept' ? `${kind} ${id} kept ${serviceUID}` : `${kind} ${id}`;

const CERTAINTY = { unknown: 0, controller: 1, guard: 2, sweep: 2, drain: 2 };

/** Two accounts of one event, as one. The more certain says who did it, and what was seen gone stays gone. */
export function merged(earlier: HistoryEntry | undefined, later: HistoryEntry): HistoryEntry {
  if (!earlier) return later;
  const gain = CERTAINTY[later.by] - CERTAINTY[earlier.by];
  // A delete that was accepted and never finished gives way to the one that follows it.
  const account = gain > 0 || (gain === 0 && earlier.outcome === 'deleting') ? later : earlier;
  const isGone = earlier.outcome === 'deleted' || later.outcome === 'deleted';
  return isGone ? { ...account, outcome: 'deleted' } : account;
}

export interface HistoryFilter {
  namespace?: string;
  /** A Service's name. */
  service?: string;
  /** An address, or a resource's name or ID. The first block of a UUID will do, as messages give it. */
  resource?: string;
  since?: number;
  by?: HistoryEntry['by'];
  outcome?: HistoryEntry['outcome'];
}

export function matches(entry: HistoryEntry, filter: HistoryFilter): boolean {
  const [, namespace, service] = /^([a-z0-9-]+)\/([a-z0-9-]+)$/.exec(entry.owner ?? '') ?? [];
  const shortId = /^([0-9a-f]{8})-[0-9a-f-]{27}$/.exec(entry.id)?.[1] ?? entry.id.replace(/@\d+$/, '');
  const isAmong = (wanted: string | undefined, ...values: (string | undefined)[]): boolean =>
    wanted === undefined || values.includes(wanted);
  return (
    isAmong(filter.namespace, namespace) &&
    isAmong(filter.service, service) &&
    isAmong(filter.resource, entry.address, entry.id, shortId, entry.name) &&
    isAmong(filter.by, entry.by) &&
    isAmong(filter.outcome, entry.outcome) &&
    Date.parse(entry.at) >= (filter.since ?? -Infinity)
  );
}

export const oldestFirst = (a: HistoryEntry, b: HistoryEntry): number => Date.parse(a.at) - Date.parse(b.at);
