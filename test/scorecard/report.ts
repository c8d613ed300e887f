import type { Score } from '../cluster/scenarios/harness/scenario.js';

/** A story that broke off has no score. */
export type Result = Score | { error: string };

export interface Row {
  group: string;
  name: string;
  /** The story took the controller's finalizer off a Service. */
  stripped: boolean;
  alone: Result;
  withMooring: Result;
}

export interface Report {
  cloud: string;
  controller: string;
  rows: Row[];
}

const COUNTS = ['leaked', 'wronglyDeleted', 'stuck', 'outlivedService'] as const;
type Totals = Record<(typeof COUNTS)[number] | 'failed', number>;

function add(results: Result[]): Totals {
  const totals = { leaked: 0, wronglyDeleted: 0, stuck: 0, outlivedService: 0, failed: 0 };
  for (const result of results) {
    if ('error' in result) totals.failed += 1;
    else for (const count of COUNTS) totals[count] += result[count].length;
  }
  return totals;
}

const totalsOf = (rows: Row[]) => ({
  scenarios: rows.length,
  alone: add(rows.map(({ alone }) => alone)),
  withMooring: add(rows.map(({ withMooring }) => withMooring)),
});

const unstripped = (rows: Row[]) => rows.filter(({ stripped }) => !stripped);

export function passes(rows: Row[]): boolean {
  const { alone, withMooring } = totalsOf(rows);
  return alone.failed === 0 && Object.values(withMooring).every((count) => count === 0);
}

export function asJson({ rows, ...lab }: Report): string {
  const totals = { all: totalsOf(rows), unstripped: totalsOf(unstripped(rows)) };
  return JSON.stringify({ ...lab, passed: passes(rows), totals, scenarios: rows }, null, 2);
}

const HEADINGS = [
  'Scenario',
  'Alone: leaked',
  'wrongly deleted',
  'stuck',
  'Mooring: leaked',
  'wrongly deleted',
  'stuck',
];

function cells(rows: Row[]): string[][] {
  const line = (title: string, summed: Row[]) => {
    const { alone, withMooring } = totalsOf(summed);
    const counts = [alone, withMooring].flatMap(({ leaked, wronglyDeleted, stuck, failed }) =>
      [leaked, wronglyDeleted, stuck].map((count) => (failed === 0 ? `${count}` : '?')),
    );
    return [title, ...counts];
  };
  return [
    ...rows.map((row) => line(`${row.name}${row.stripped ? ' †' : ''}`, [row])),
    line(`Total of ${rows.length}`, rows),
    line(`Total of the ${unstripped(rows).length} without †`, unstripped(rows)),
  ];
}

function notes({ cloud, controller, rows }: Report): string[] {
  const { alone, withMooring } = totalsOf(rows);
  return [
    `Cloud: ${cloud}. Controller: ${controller}. † The story strips the controller's finalizer.`,
    `Resources that outlived their Service: ${alone.outlivedService} alone, ${withMooring.outlivedService} with Mooring.`,
    ...rows.flatMap(({ name, alone, withMooring }) => [
      ...('error' in alone ? [`FAILED alone: ${name}: ${alone.error}`] : []),
      ...failings(withMooring).map((failing) => `FAILED with Mooring: ${name}: ${failing}`),
    ]),
  ];
}

export function failings(result: Result): string[] {
  if ('error' in result) return [result.error];
  return [
    ...result.leaked.map(({ kind, mark }) => `leaked ${kind} "${mark}"`),
    ...result.wronglyDeleted.map(({ kind, mark, by }) => `${by} deleted ${kind} "${mark}"`),
    ...result.stuck.map((what) => `${what} is stuck`),
    ...result.outlivedService.map(({ kind, mark }) => `${kind} "${mark}" outlived its Service`),
  ];
}

/** The name comes last, so that a long one does not push the figures off the screen. */
export function asText(report: Report): string {
  const [title, ...columns] = HEADINGS;
  const lines = cells(report.rows).map(([name, ...counts]) =>
    [...counts.map((count, index) => count.padStart(columns[index].length)), name].join('  '),
  );
  return [[...columns, title].join('  '), ...lines, '', ...notes(report)].join('\n');
}

export function asMarkdown(report: Report): string {
  const rule = HEADINGS.map((_, index) => (index === 0 ? '---' : '---:'));
  const table = [HEADINGS, rule, ...cells(report.rows)].map(
    (line) => `| ${line.map((cell) => cell.replace(/[|<*_]/g, '\\$&')).join(' | ')} |`,
  );
  return [table.join('\n'), ...notes(report)].join('\n\n');
}
