/** The SDK takes any 200 for a success, even an empty one. Here a read gives a whole and certain answer, or throws. */
import type { z } from 'zod';
import { failed } from '../transport.js';
import { callFailed, Refusal, type Call } from './wire.js';

export type Send = (call: Call) => Promise<unknown>;

export async function read<Reply>(failure: string, schema: z.ZodType<Reply>, send: Send): Promise<Reply> {
  const call: Call = { failure, method: 'GET' };
  const reply = await send(call).catch((error: unknown) => {
    throw callFailed(call, error);
  });
  const parsed = schema.safeParse(reply);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.filter((step) => typeof step === 'string').join('.');
  throw failed(call, `the reply has no usable ${field ?? ''}`);
}

/** Undefined on this code, which is the kind's own for not-found. It means absent only if one ID was asked for. */
export const unlessNotFound = <Reply>(
  notFound: string,
  reading: Promise<Reply>,
): Promise<Reply | undefined> =>
  reading.catch((error: unknown) => {
    if (error instanceof Refusal && error.code === notFound) return undefined;
    throw error;
  });

export interface Page<Row> {
  rows: Row[];
  next: string | undefined;
}

export async function readPages<Row>(
  failure: string,
  schema: z.ZodType<Page<Row>>,
  send: (token: string | undefined, call: Call) => Promise<unknown>,
): Promise<Row[]> {
  const rows: Row[] = [];
  const tokens = new Set<string>();
  for (let token: string | undefined; ;) {
    const page: Page<Row> = await read(failure, schema, (call) => send(token, call));
    rows.push(...page.rows);
    if (!page.next) return rows;
    if (tokens.has(page.next)) throw failed({ failure }, 'its pages go round in a circle');
    token = page.next;
    tokens.add(token);
  }
}

export const batchesOf = <Item>(items: readonly Item[], size: number): Item[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
