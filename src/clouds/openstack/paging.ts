import { z } from 'zod';
import { CloudError } from '../cloud.js';
import { failed, type Request } from '../transport.js';
import type { Location } from './collections.js';
import { describeReply } from './replies.js';
import type { Send } from './rest.js';
import { IdentifiedRow, isDeleted } from './rows.js';

const PAGE_SIZE = 1000;
const MOST_PAGES = 1000;
/** Neutron starts again from the top when the marker's row was deleted, so a marker can rightly come twice. */
const MOST_USES_OF_A_MARKER = 3;

const BodySchema = z.record(z.string(), z.unknown());
const RowsSchema = z.array(z.unknown());
const LinksSchema = z.array(z.object({ rel: z.string() })).nullish();

export type Query = [name: string, value: string][];

/** Takes what is needed from a row, or passes it over. It runs page by page, so raw rows never pile up. */
export type RowReader<Item> = (row: unknown) => Item | undefined;

/** The server does not know one of the filters. */
export class FilterRefused extends CloudError {}

/**
 * Every row of a listing, or a CloudError: never a part. The next link only tells that there
 * is more. It is not followed, because Octavia's drops the filters and may name another host.
 */
export async function fetchRows<Item>(
  send: Send,
  location: Location,
  filters: Query,
  read: RowReader<Item>,
): Promise<Item[]> {
  const failure = `${location.service}: cannot list ${location.kind}s`;
  const items = new Map<unknown, Item | undefined>();
  const markers: string[] = [];

  while (markers.length < MOST_PAGES) {
    const previous = markers.at(-1);
    const query = new URLSearchParams([...filters, ['limit', String(PAGE_SIZE)]]);
    if (previous !== undefined) query.set('marker', previous);
    const url = `${location.url}?${query.toString()}`;
    const request: Request = { failure, method: 'GET', url, service: location.service };
    const page = await fetchPage(send, request, `${location.key}s`);

    for (const row of page.rows) items.set(idOf(row) ?? Symbol(), isDeleted(row) ? undefined : read(row));
    // A short page with a next link is the server's own limit. A longer one means that it does not page.
    if (!page.hasNext && page.rows.length !== PAGE_SIZE) {
      return [...items.values()].filter((item) => item !== undefined);
    }
    const marker = page.rows.map(idOf).findLast((id) => id !== undefined);
    if (marker === undefined || markers.filter((used) => used === marker).length >= MOST_USES_OF_A_MARKER)
      break;
    markers.push(marker);
  }
  throw failed({ failure }, 'its pages do not come to an end');
}

async function fetchPage(
  send: Send,
  request: Request,
  key: string,
): Promise<{ rows: unknown[]; hasNext: boolean }> {
  const reply = await send(request);
  if (reply.status === 400) throw new FilterRefused(`${request.failure}: ${describeReply(reply)}`);
  const body = BodySchema.safeParse(reply.body).data;
  const rows = RowsSchema.safeParse(body?.[key]);
  const links = LinksSchema.safeParse(body?.[`${key}_links`]);
  if (reply.status !== 200 || !rows.success || !links.success) throw failed(request, describeReply(reply));
  return { rows: rows.data, hasNext: links.data?.some(({ rel }) => rel === 'next') ?? false };
}

export const idOf = (row: unknown): string | undefined => IdentifiedRow.safeParse(row).data?.id;
