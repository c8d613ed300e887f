/** The format of `-o json` and of a plan, as docs/sweep.md promises it: fields may be added, never changed. */
import { z } from 'zod';
import { SWEEP_PROOFS } from '../ownership/verdict.js';
import { arrayOf } from '../support/schemas.js';

const Timestamp = z.iso.datetime();

export const HOLDS = [
  'NotInPlan',
  'Untagged',
  'NeedsPlan',
  'TooYoung',
  'NotIdleLongEnough',
  'OverCap',
] as const;

const FindingSchema = z.object({
  kind: z.string(),
  id: z.string(),
  name: z.string().nullable(),
  address: z.string().nullable(),
  project: z.string(),
  region: z.string(),
  convention: z.string().nullable(),
  owner: z.string().nullable(),
  changedAt: Timestamp.nullable(),
  tagged: z.boolean(),
  verdict: z.enum(['orphan', 'unknown', 'kept', 'foreign', 'shared', 'borrowed', 'unproven']),
  reason: z.string(),
  message: z.string(),
  /** These four are absent from the plans of earlier releases. */
  proof: z.enum(SWEEP_PROOFS).nullish(),
  /** What the cloud deletes together with it. */
  parts: arrayOf(z.object({ kind: z.string(), id: z.string() })).optional(),
  staleMarks: arrayOf(z.string()).optional(),
  /** What the reader of a plan is asked to rule out. */
  doubt: z.string().nullish(),
  orphanSince: Timestamp.nullable(),
  /** Why `--delete`, with the same flags, leaves this orphan. */
  hold: z.object({ reason: z.enum(HOLDS), message: z.string() }).nullable(),
  deletion: z.object({ outcome: z.enum(['deleted', 'spared', 'failed']), message: z.string() }).nullable(),
});

const RunawaySchema = z.object({
  convention: z.string(),
  owner: z.string().nullable(),
  count: z.number(),
  perHour: z.number(),
  quotaGoneAt: Timestamp.nullable(),
  remedy: z.string(),
});

export const ReportSchema = z.object({
  formatVersion: z.literal(1),
  generatedAt: Timestamp,
  /** Null for a gone cluster that is known only by its `clusterNames`. */
  clusterId: z.string().nullable(),
  clusterNames: arrayOf(z.string()).optional(),
  scopes: arrayOf(z.object({ project: z.string(), region: z.string() })),
  complete: z.boolean(),
  problems: arrayOf(z.string()),
  findings: arrayOf(FindingSchema),
  runaways: arrayOf(RunawaySchema),
  quotas: arrayOf(z.object({ kind: z.string(), used: z.number(), limit: z.number().nullable() })),
});

export type Report = z.infer<typeof ReportSchema>;
export type Finding = z.infer<typeof FindingSchema>;
export type Hold = NonNullable<Finding['hold']>;
export type Removal = NonNullable<Finding['deletion']>;
export type Runaway = z.infer<typeof RunawaySchema>;

export const remainingOrphans = ({ findings }: Report): Finding[] =>
  findings.filter(
    ({ verdict, deletion }) => verdict === 'orphan' && (deletion?.outcome ?? 'failed') === 'failed',
  );

/** The orphans that `--delete` would remove. */
export const deletable = (report: Report): Finding[] => remainingOrphans(report).filter(({ hold }) => !hold);
