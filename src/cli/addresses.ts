import { Option, type Command } from 'commander';
import type { Account } from '../addresses/account.js';
import { MOST_POOLS_READ, type Inventory } from '../addresses/inventory.js';
import { wordsFor } from '../clouds/cloud.js';
import { systemClock as clock } from '../support/clock.js';
import { csvLine } from '../support/csv.js';
import { flag, oneOf } from '../support/flags.js';
import { isHostname } from '../support/hostname.js';
import { listed, oneLine } from '../support/text.js';
import { timestamp } from '../support/values.js';
import { legend, quotaLines, SWEEP_ADVICE, usersOf, verdictWord } from './address-words.js';
import { clusterFlags, newCommand, type ClusterFlags } from './command.js';
import { surveyProject } from './inventory.js';
import { settingsFlags } from './settings.js';
import { age } from './sweep-table.js';
import { print, printJson, printTable, programName, remark, type Cell, type Colour } from './terminal.js';

interface Flags extends ClusterFlags {
  allNamespaces?: boolean;
  output?: 'json' | 'csv';
}

const WIDEST_CELL = 70;
const COLOURS: Partial<Record<Account['outcome'], Colour>> = { sweepable: 'red', unknown: 'yellow' };
const COLUMNS = [
  ...['address', 'kind', 'id', 'name', 'description', 'state', 'services', 'otherUsers', 'attachedTo'],
  ...['madeFor', 'since', 'verdict', 'reason', 'message', 'hostnames', 'outcome', 'outlook'],
] as const satisfies readonly (keyof Account)[];

export const addressesCommand = (): Command =>
  newCommand('addresses', {
    description: 'list every address in the project or VPC: who uses it, and what will happen to it',
    options: [
      ...clusterFlags("show only this namespace's addresses, and what deleting it would do"),
      new Option('-A, --all-namespaces', 'show them all (the default)'),
      ...settingsFlags(),
      flag('-o, --output <format>', 'json for programs, csv for spreadsheets', oneOf(['json', 'csv'])),
    ],
    examples: ['', '-n shop', '--cluster-name prod --cloud-config cloud.conf -o csv > addresses.csv'],
  })
    .addHelpText('after', '\nIt changes nothing. It exits with 1 if something could not be read.')
    .action(run);

async function run(flags: Flags, command: Command): Promise<void> {
  const namespace = flags.allNamespaces ? undefined : flags.namespace;
  const { inventory } = await surveyProject(command, { namespace });
  const now = clock.now();
  if (flags.output === 'json') printJson({ generatedAt: timestamp(now), ...inventory });
  else if (flags.output === 'csv') printCsv(inventory);
  else printInventory(inventory, namespace, now);
  for (const problem of inventory.problems)
    remark(`Warning: the list may be wrong or incomplete: ${problem}`);
  if (!inventory.complete) process.exitCode = 1;
}

/** The quota is no row, so it goes beside the result. */
function printCsv({ items, quota }: Inventory): void {
  print(csvLine(COLUMNS));
  for (const item of items) print(csvLine(COLUMNS.map((column) => [item[column] ?? []].flat().join(' '))));
  quotaLines(quota).forEach(remark);
}

function printInventory(
  { items, quota, complete, scope }: Inventory,
  namespace: string | undefined,
  now: number,
): void {
  if (items.length > 0) {
    printTable([
      ['ADDRESS', 'USED BY', 'SINCE', 'VERDICT', 'DNS', 'WHAT WILL HAPPEN'],
      ...items.map((item) => rowOf(item, now)),
    ]);
    print();
    printTable(legend(items.map(verdictWord)));
    print();
  } else if (complete) {
    print(
      `${namespace === undefined ? `The ${wordsFor(scope).place}` : `Namespace ${namespace}`} has no address.`,
    );
  }
  for (const line of [...adviceOn(items, complete), ...quotaLines(quota)]) print(line);
}

function rowOf(item: Account, now: number): Cell[] {
  return [
    item.address,
    oneLine(usersOf(item), WIDEST_CELL),
    age(item.since, now),
    { text: verdictWord(item), colour: COLOURS[item.outcome] },
    oneLine(listed(item.hostnames, 2), WIDEST_CELL) || '-',
    item.outlook,
  ];
}

function adviceOn(items: readonly Account[], isComplete: boolean): string[] {
  const released = items.filter(({ outcome }) => outcome === 'released');
  const dangling = released.flatMap(({ hostnames }) => hostnames);
  const areNames = items.every(({ address }) => isHostname(address));
  return [
    released.some(({ state }) => state === 'inUse') &&
      `${areNames ? 'To see what would keep a load balancer' : 'To keep an address'} when its Service is deleted: ${programName} keep NAMESPACE/SERVICE`,
    dangling.length > 0 &&
      `${areNames ? 'A released host name leads nowhere' : 'A stranger can get a released address'}, so first remove or repoint the DNS for ${listed(dangling)}.`,
    items.some(({ state }) => state === 'leaked') && SWEEP_ADVICE,
    isComplete &&
      items.some(({ state }) => state === 'unchecked') &&
      `Some were not checked: this list reads the members of ${MOST_POOLS_READ} pools at most, ` +
        `and ${programName} sweep reads them all.`,
  ].filter((line) => line !== false);
}
