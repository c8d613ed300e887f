import { createHash } from 'node:crypto';
import { deflateSync, inflateSync } from 'node:zlib';
import type { Backend, Resource } from '../cloud.js';
import { failed } from '../transport.js';
import type { Api } from './api.js';
import { POOL } from './kinds.js';
import { fetchRows } from './paging.js';
import { about, getRow, oddField, type Send } from './rest.js';
import { MemberRow } from './rows.js';

const fingerprintOf = (ids: readonly string[]): string =>
  createHash('sha256').update(ids.toSorted().join()).digest('base64');

/** Every pool repeats the whole list of Nodes, so a large cluster's members are kept compressed. */
const pack = (backends: Backend[]): string => deflateSync(JSON.stringify(backends)).toString('base64');
const unpack = (packed: string): Backend[] =>
  JSON.parse(inflateSync(Buffer.from(packed, 'base64')).toString()) as Backend[];

/** A member never changes its address, so a pool is read again only when the IDs of its members change. */
export class Members {
  private readonly byPool = new Map<string, { fingerprint: string; packed: string }>();

  async backendsOf(api: Api, { id, members }: Resource): Promise<Backend[]> {
    if (members?.length === 0) return [];
    const known = this.byPool.get(id);
    if (members && known?.fingerprint === fingerprintOf(members)) return unpack(known.packed);

    const rows = await readMembers(api, id);
    const backends = rows.map(({ backend }) => backend);
    // Under the IDs that were read, which differ from the pool's if it has changed meanwhile.
    this.byPool.set(id, { fingerprint: fingerprintOf(rows.map((row) => row.id)), packed: pack(backends) });
    return backends;
  }

  forgetAllBut(pools: readonly Resource[]): void {
    const listed = new Set(pools.map(({ id }) => id));
    for (const id of this.byPool.keys()) if (!listed.has(id)) this.byPool.delete(id);
  }
}

class PoolGone extends Error {}

async function readMembers(api: Api, poolId: string): Promise<MemberRow[]> {
  const pools = api.collections.of(POOL);
  const operation = about(pools, poolId, 'read the members of');
  const members = { ...pools, url: `${operation.url}/members`, kind: 'member', key: 'member' };
  const send: Send = async (request) => {
    const reply = await api.send(request);
    // Octavia words this 404 in more than one way, so the pool itself is asked.
    if (reply.status === 404 && (await getRow(api.send, pools, poolId)) === undefined) throw new PoolGone();
    return reply;
  };
  try {
    return await fetchRows(send, members, [], (row) => {
      const parsed = MemberRow.safeParse(row);
      if (parsed.success) return parsed.data;
      throw failed(operation, `one has an unreadable ${oddField(parsed.error)}`);
    });
  } catch (error) {
    if (error instanceof PoolGone) return [];
    throw error;
  }
}
