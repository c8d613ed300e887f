import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { pino } from 'pino';
import { z } from 'zod';
import type { Connection } from '../kube/connect.js';
import { SetupError } from '../support/errors.js';
import { oneLine } from '../support/text.js';
import { clearProgress } from './progress.js';

/** What the user typed to get here, for help and advice. */
export const programName = basename(process.argv[1] ?? '').startsWith('kubectl-')
  ? 'kubectl mooring'
  : 'mooring';

let prose: NodeJS.WriteStream = process.stdout;

const COLOURS = { red: 31, green: 32, yellow: 33 };
export type Colour = keyof typeof COLOURS;

/** Colour is never part of the text, so that all text can be stripped of control characters on its way out. */
export type Cell = string | { text: string; colour: Colour | undefined };

const textOf = (cell: Cell): string => (typeof cell === 'string' ? cell : cell.text);

/** Keeps the leading spaces and tree lines, which are layout. */
function plain(cell: Cell): string {
  const [indent = ''] = /^[ │]*/.exec(textOf(cell)) ?? [];
  return indent + oneLine(textOf(cell).slice(indent.length));
}

function painted(cell: Cell): string {
  const hasColour = prose.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  const colour = hasColour && typeof cell !== 'string' ? cell.colour : undefined;
  return colour ? `\u001b[${COLOURS[colour]}m${plain(cell)}\u001b[0m` : plain(cell);
}

/** A reader that has seen enough, such as `head`, must not stop a command halfway through its writes. */
function ignoreClosedPipe(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}

function write(stream: NodeJS.WriteStream, line: string): void {
  if (!stream.listeners('error').includes(ignoreClosedPipe)) stream.on('error', ignoreClosedPipe);
  clearProgress();
  stream.write(`${line}\n`);
}

/** Runs a command that talks as it works. Under -o json the talk goes to standard error, and its result is printed. */
export async function narrated({ output }: { output?: 'json' }, work: () => Promise<unknown>): Promise<void> {
  if (output) prose = process.stderr;
  const result = await work();
  if (output) printJson(result);
}

/** One line of the result, on standard output. */
export const print = (...cells: Cell[]): void => write(prose, cells.map(painted).join(' '));

/** One line beside the result, on standard error, so that a pipe gets the result alone. */
export const remark = (line: string): void => write(process.stderr, plain(line));

const TroubleSchema = z.object({
  msg: z.string(),
  error: z.string().optional(),
  problem: z.string().optional(),
});

/** For the parts that a command shares with the guard. Of their log, a person needs only what went wrong. */
export const troubleLog = pino(
  { level: 'warn' },
  {
    write(line) {
      const { msg, error, problem = error } = TroubleSchema.parse(JSON.parse(line));
      if (problem !== undefined) remark(`Warning: ${msg}: ${problem}`);
    },
  },
);

/** JSON escapes only some of the characters that a terminal acts on. */
export function printJson(value: unknown): void {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const json = JSON.stringify(value, null, 2).replace(/[\u007f-\u009f\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character.split('').map(escaped).join(''),
  );
  write(process.stdout, json);
}

/** Columns three spaces apart, as kubectl prints them. */
export function printTable(rows: readonly (readonly Cell[])[], indent = ''): void {
  const widths: number[] = [];
  for (const row of rows) {
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, plain(cell).length)));
  }
  const padded = (cell: Cell, column: number): string =>
    painted(cell) + ' '.repeat((widths[column] ?? 0) - plain(cell).length);
  for (const row of rows) write(prose, indent + row.map(padded).join('   ').trimEnd());
}

/** Prints nothing if there are no rows. */
export function printSection(title: string, rows: readonly Cell[][]): void {
  if (rows.length === 0) return;
  print();
  print(title);
  printTable(rows, '  ');
}

/** Returns only on a yes. With no terminal to ask on, it takes --yes. The person is told which cluster is meant. */
export async function confirm(
  question: string,
  { yes }: { yes?: boolean },
  cluster: Pick<Connection, 'context' | 'server'> | undefined,
): Promise<void> {
  if (yes) return;
  requireTerminal();
  if (cluster) remark(`Using context ${cluster.context} at ${cluster.server}.`);
  if (!/^y(es)?$/i.test(await ask(`${question} [y/N]`)))
    throw new SetupError('not confirmed, so nothing was changed');
}

/** For what a reflex must not confirm. */
export async function confirmByName(name: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  requireTerminal();
  const answer = await ask(
    `A released address cannot be had back. To go ahead, type the cluster's name (${name}):`,
  );
  if (answer !== oneLine(name))
    throw new SetupError("that is not the cluster's name, so nothing was deleted");
}

function requireTerminal(): void {
  if (!process.stdin.isTTY) throw new SetupError('there is no terminal to ask on; pass --yes to go ahead');
}

async function ask(question: string): Promise<string> {
  clearProgress();
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${oneLine(question)} `);
  const answer = await new Promise<string>((resolve) => {
    lines.once('line', resolve).once('close', () => resolve(''));
  });
  lines.close();
  return answer.trim();
}
