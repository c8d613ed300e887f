import { z } from 'zod';
import { oneLine } from '../../support/text.js';
import { ALREADY_GONE, CloudError, type Deletion } from '../cloud.js';
import { deleteFailed, failed, type Reply, type Request } from '../transport.js';
import type { Collection, Location } from './collections.js';
import { idOf } from './paging.js';
import { describeReply, neutronErrorType } from './replies.js';
import { IdentifiedRow, isDeleted } from './rows.js';

/** Sends a request under one token. A 401 throws. */
export type Send = (request: Request) => Promise<Reply>;

export const later = (why: string): Deletion => ({ outcome: 'later', why });

const CONFLICTS: Partial<Record<string, string>> = {
  SecurityGroupInUse: 'a port still uses it',
  FipInUseByPortForwarding: 'a port forwarding still uses it',
};

/** The start of a request about one row. */
export function about(
  location: Location,
  id: string,
  verb: string,
): Pick<Request, 'failure' | 'url' | 'service'> {
  const failure = `${location.service}: cannot ${verb} ${location.kind} ${oneLine(id, 64)}`;
  // An empty ID or `..` would address another path, and Neutron reads `.json` as a format.
  if (!/^[\w-]{1,255}$/.test(id)) throw failed({ failure }, 'that is not an ID');
  return { failure, url: `${location.url}/${id}`, service: location.service };
}

/** Neutron ignores the header in any other form. */
export const ifMatch = (revision: number | undefined): Record<string, string> =>
  revision === undefined ? {} : { 'if-match': `revision_number=${revision}` };

export const isOwnNotFound = (reply: Reply, location: Location, id: string): boolean =>
  reply.status === 404 && location.isNotFound(reply.body, id);

/** Undefined only when the cloud says that this very row does not exist. */
export async function getRow<Row>(
  send: Send,
  collection: Collection<Row>,
  id: string,
): Promise<Row | undefined> {
  const request: Request = { ...about(collection, id, 'read'), method: 'GET' };
  const reply = await send(request);
  if (isOwnNotFound(reply, collection, id)) return undefined;

  const row = z.record(z.string(), z.unknown()).safeParse(reply.body).data?.[collection.key];
  if (reply.status !== 200 || idOf(row) !== id) throw failed(request, describeReply(reply));
  if (isDeleted(row)) return undefined;
  const parsed = collection.schema.safeParse(row);
  if (!parsed.success) throw failed(request, `its ${oddField(parsed.error)} is unreadable`);
  return parsed.data;
}

/** A write whose row vanishes under it can end in a 500. A read tells that from a real failure. */
export async function hasVanished(
  send: Send,
  location: Location,
  id: string,
  reply: Reply,
): Promise<boolean> {
  if (reply.status !== 500) return isOwnNotFound(reply, location, id);
  return getRow(send, { ...location, schema: IdentifiedRow, filters: {} }, id).then(
    (row) => row === undefined,
    () => false,
  );
}

/** The server, or Octavia's provider, does not take a delete in this form. */
export class DeleteRefused extends CloudError {}

export async function deleteRow(
  send: Send,
  location: Location,
  { id, revision }: { id: string; revision?: number },
  query = '',
): Promise<Deletion> {
  const { failure, url } = about(location, id, 'delete');
  const reply = await send({ failure, method: 'DELETE', url: url + query, headers: ifMatch(revision) });
  if (reply.status === 202 || reply.status === 204) return { outcome: 'requested' };
  if (await hasVanished(send, location, id, reply)) return ALREADY_GONE;
  if (reply.status === 409)
    return later(CONFLICTS[neutronErrorType(reply.body) ?? ''] ?? 'it is busy or in use');
  if (reply.status === 412) return later('it changed after it was read');
  if (reply.status === 400 || reply.status === 501)
    throw new DeleteRefused(`${failure}: ${describeReply(reply)}`);
  throw deleteFailed(reply, failed({ failure }, describeReply(reply)));
}

export const oddField = (error: z.ZodError): string => String(error.issues[0]?.path[0] ?? 'content');
