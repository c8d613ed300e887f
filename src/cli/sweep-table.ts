import { formatDuration } from '../support/duration.js';
import { counted, oneLine } from '../support/text.js';
import { unique } from '../support/values.js';
import { deletable, remainingOrphans, type Finding, type Report, type Runaway } from '../sweep/report.js';
import { print, printTable, programName, type Cell, type Colour } from './terminal.js';

const LONGEST_NAME = 60;
const COLOURS: Partial<Record<Finding['verdict'], Colour>> = {
  orphan: 'red',
  unknown: 'yellow',
  unproven: 'yellow',
};

/** In its largest unit alone, as kubectl shows an age. */
export function age(since: string | null, now: number): string {
  if (since === null) return '-';
  const seconds = Math.max(Math.floor((now - Date.parse(since)) / 1000), 0);
  const units = [
    ['d', 86_400],
    ['h', 3600],
    ['m', 60],
  ] as const;
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

/** Every ARN of a region begins alike, and the rest is enough for `explain`. */
export const tableId = (id: string): string => id.replace(/^arn:[^/]*\//, '');

const nameOf = ({ name, address }: Finding): string => oneLine(name ?? address ?? '-', LONGEST_NAME);

export function findingRows(findings: readonly Finding[], { generatedAt }: Report): Cell[][] {
  const rows = findings.map((finding): Cell[] => [
    finding.kind,
    nameOf(finding),
    tableId(finding.id),
    age(finding.changedAt, Date.parse(generatedAt)),
    oneLine(finding.owner ?? '-', LONGEST_NAME),
    { text: finding.verdict, colour: COLOURS[finding.verdict] },
    finding.hold ? `${finding.message} (${finding.hold.reason})` : finding.message,
  ]);
  return [['KIND', 'ADDRESS/NAME', 'ID', 'AGE', 'OWNER', 'VERDICT', 'REASON'], ...rows];
}

export function printFindings(report: Report, { all = false }: { all?: boolean }): void {
  const shown = report.findings.filter(
    ({ reason, staleMarks = [] }) => all || reason !== 'InUse' || staleMarks.length > 0,
  );
  const isOrphan = ({ verdict }: Finding): number => Number(verdict === 'orphan');
  if (shown.length === 0) return;
  printTable(
    findingRows(
      shown.toSorted((a, b) => isOrphan(b) - isOrphan(a)),
      report,
    ),
  );
  print();
}

export function printSummary(report: Report, flags: { delete?: boolean }): void {
  const { findings, quotas, runaways, problems, generatedAt } = report;
  const tally = (words: readonly string[]): string[] =>
    unique(words).map((word) => `${words.filter((each) => each === word).length} ${word}`);

  for (const finding of findings) {
    const { kind, id, deletion } = finding;
    if (!deletion || deletion.outcome === 'deleted') continue;
    const verb = deletion.outcome === 'spared' ? 'Spared' : 'Could not delete';
    print({ text: `${verb} ${kind} ${nameOf(finding)} (${id}): ${deletion.message}.`, colour: 'yellow' });
  }
  const orphans = findings.filter(({ verdict }) => verdict === 'orphan');
  const others = findings.filter(({ verdict }) => verdict !== 'orphan');
  const states = others.map(({ verdict, reason }) => (reason === 'InUse' ? 'in use' : verdict));
  print(`Found ${[counted(orphans.length, 'orphan'), ...tally(states)].join(', ')}.`);
  if (others.some(({ verdict }) => verdict === 'unproven'))
    print('What is unproven may be a leak. The sweep never deletes it: see its reason.');
  const names = report.clusterNames?.join(' or ');
  if (names && findings.length === 0 && report.complete)
    print(`Nothing here has the cluster name ${names}. --list-clusters shows the names in use.`);
  const deleted = findings.filter(({ deletion }) => deletion?.outcome === 'deleted').length;
  if (flags.delete) print(`Deleted ${deleted}; ${remainingOrphans(report).length} left.`);
  for (const { kind, used, limit } of quotas) {
    print(
      `Quota: ${used} ${limit === null ? `${kind}s in use, with no limit` : `of ${limit} ${kind}s in use`}.`,
    );
  }

  for (const held of tally(orphans.flatMap(({ hold }) => (hold ? `left by --delete: ${hold.message}.` : []))))
    print(held);
  const ready = deletable(report).length;
  if (!flags.delete && ready > 0) print(`To remove ${ready}, run ${programName} sweep again with --delete.`);
  if (names && orphans.some(({ hold }) => hold?.reason === 'NeedsPlan'))
    print('Save a plan with -o json, read it, and run it with --delete --plan FILE.');
  for (const runaway of runaways) print({ text: warning(runaway, Date.parse(generatedAt)), colour: 'red' });
  for (const problem of problems) print({ text: `Could not tell: ${problem}`, colour: 'red' });
}

function warning({ convention, owner, count, perHour, quotaGoneAt, remedy }: Runaway, now: number): string {
  const left = quotaGoneAt === null ? undefined : Date.parse(quotaGoneAt) - now;
  const outlook =
    left === undefined
      ? ''
      : left > 0
        ? ` The quota will be gone in about ${formatDuration(left)}.`
        : ' The quota is gone.';
  return (
    `Runaway allocation: ${convention} has left ${count} new addresses loose${owner === null ? '' : ` for ${owner}`} ` +
    `(${perHour} an hour).${outlook} ${remedy}`
  );
}
