import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { isCalled } from '../admin/trace.js';
import { readHistory } from '../record/history-api.js';
import { ACTORS, matches, OUTCOMES, type HistoryEntry, type HistoryFilter } from '../record/history.js';
import { label } from '../record/record.js';
import { systemClock as clock } from '../support/clock.js';
import { parseDuration } from '../support/duration.js';
import { SetupError } from '../support/errors.js';
import { flag, oneOf, text } from '../support/flags.js';
import { clusterFlags, newCommand, outputFlag, withCluster, type ClusterFlags } from './command.js';
import { printJson, printTable, remark, type Cell } from './terminal.js';

interface Flags extends ClusterFlags, Pick<HistoryFilter, 'since' | 'by' | 'outcome'> {
  allNamespaces?: boolean;
  output?: 'json';
}

export const historyCommand = (): Command =>
  newCommand('history', {
    description: 'list what went or was kept, when, by whom and on what evidence',
    options: [
      ...clusterFlags("show only this namespace's Services"),
      new Option('-A, --all-namespaces', 'show every namespace (the default)'),
      flag('--since <time>', 'a duration such as 7d, or a UTC date such as 2026-03-17', pointInTime),
      flag('--by <who>', ACTORS.join(', '), oneOf(ACTORS)),
      flag('--outcome <outcome>', OUTCOMES.join(', '), oneOf(OUTCOMES)),
      outputFlag(),
    ],
    examples: ['--since 7d', 'shop/web', '203.0.113.7 -o json'],
  })
    .addArgument(
      new Argument(
        '[subject]',
        "a Service, an IP address, a host name, or a resource's name or ID",
      ).argParser(text),
    )
    .action(run);

async function run(subject: string | undefined, flags: Flags): Promise<void> {
  const { since, by, outcome } = flags;
  const namespace = flags.allNamespaces ? undefined : flags.namespace;
  const history = await withCluster(flags, ({ api }) => readHistory(api, { namespace, since, by, outcome }));
  if (history === 'not installed')
    throw new SetupError(
      'this cluster keeps no history; it begins when the Helm chart is installed or upgraded',
    );
  if (history === 'forbidden')
    throw new SetupError('you may not list HistoryPages; ask for "list" on historypages.mooring.internal');

  const { entries, problems } = history;
  const items = subject === undefined ? entries : entries.filter(isAbout(subject));
  if (flags.output === 'json') printJson({ items, problems });
  else if (items.length > 0) printEntries(items);
  else remark('Nothing found in the history.');
  for (const problem of problems) remark(`Warning: ${problem}.`);
}

/** A bare word can be a Service's name or a resource's, so both are tried. */
function isAbout(subject: string): (entry: HistoryEntry) => boolean {
  const [, namespace, service] = /^(?:svc\/|services?\/)?(?:([^/]+)\/)?([^/]+)$/.exec(subject) ?? [];
  return (entry) =>
    matches(entry, { resource: subject }) ||
    isCalled(subject)(entry) ||
    (service !== undefined && matches(entry, { namespace, service }));
}

const DateSchema = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

function pointInTime(value: string): number {
  const ago = parseDuration(value);
  if (ago !== undefined) return clock.now() - ago;
  if (DateSchema.safeParse(value).success) return Date.parse(value);
  throw new InvalidArgumentError(
    'Write a duration such as 7d, or a time such as 2026-03-17 or 2026-03-17T09:00:00Z.',
  );
}

const COLOURS = { deleted: undefined, deleting: 'yellow', kept: 'green' } as const;

function printEntries(entries: readonly HistoryEntry[]): void {
  const row = (entry: HistoryEntry): Cell[] => [
    entry.at.replace(/\.\d+Z$/, 'Z'),
    entry.owner ?? '-',
    label(entry),
    { text: entry.outcome, colour: COLOURS[entry.outcome] },
    entry.user === undefined ? entry.by : `${entry.by} (${entry.user})`,
    entry.message,
  ];
  printTable([['TIME', 'OWNER', 'RESOURCE', 'OUTCOME', 'BY', 'EVIDENCE'], ...entries.map(row)]);
}
