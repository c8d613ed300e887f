/** Each call reads what is left and makes one write, so a teardown resumes from any half state. */
import { ALREADY_GONE, type Deletion, type Resource } from '../cloud.js';
import type { Api } from './api.js';
import { LISTENER, LOAD_BALANCER, POOL } from './kinds.js';
import { fetchRows } from './paging.js';
import { DeleteRefused, deleteRow, getRow } from './rest.js';
import { ChildrenRow, PoolLinksRow } from './rows.js';
import { searchRows } from './search.js';

export async function deleteLoadBalancer(api: Api, { id }: Resource): Promise<Deletion> {
  const loadBalancers = api.collections.of(LOAD_BALANCER);
  try {
    if (api.cascades) return await deleteRow(api.send, loadBalancers, { id }, '?cascade=true');
  } catch (error) {
    if (!(error instanceof DeleteRefused)) throw error;
  }

  // Without a cascade, the delete is refused while any child is left.
  const children = await getRow(api.send, { ...loadBalancers, schema: ChildrenRow }, id);
  if (children === undefined) return ALREADY_GONE;
  for (const listenerId of children.listeners ?? []) {
    const listener = await getRow(api.send, api.collections.of(LISTENER), listenerId);
    if (listener === undefined) continue;
    return partly('its listeners go first', await deleteListener(api, listener), {
      kind: LISTENER,
      id: listenerId,
    });
  }
  for (const poolId of children.pools ?? (await findPools(api, id))) {
    const pool = await getRow(api.send, api.collections.poolLinks(), poolId);
    if (pool === undefined) continue;
    return deletePool(api, pool, 'its pools go first');
  }
  return deleteRow(api.send, loadBalancers, { id });
}

/** The pool goes first: once the listener is gone, nothing says whose the pool was. */
export async function deleteListener(api: Api, listener: Resource): Promise<Deletion> {
  const poolId = listener.uses?.[0];
  const pool = poolId === undefined ? undefined : await getRow(api.send, api.collections.poolLinks(), poolId);
  if (pool === undefined || (await usersOf(api, pool, listener)).some((id) => id !== listener.id)) {
    return deleteRow(api.send, api.collections.of(LISTENER), { id: listener.id });
  }
  return deletePool(api, pool, 'its pool goes first');
}

async function deletePool(api: Api, pool: PoolLinksRow, why: string): Promise<Deletion> {
  // Octavia takes the monitor with the pool; neutron-lbaas refuses a pool that has one.
  const monitorId = api.scope.api === 'octavia' ? undefined : pool.healthmonitor_id;
  if (monitorId && (await getRow(api.send, api.collections.monitors(), monitorId)) !== undefined) {
    const monitor = { kind: 'health monitor', id: monitorId };
    return partly(why, await deleteRow(api.send, api.collections.monitors(), monitor), monitor);
  }
  const part = { kind: POOL, id: pool.id };
  return partly(why, await deleteRow(api.send, api.collections.poolLinks(), part), part);
}

/** A part's deletion, as progress of the whole. */
function partly(why: string, deletion: Deletion, part: { kind: string; id: string }): Deletion {
  if (deletion.outcome === 'later') return { outcome: 'later', why, removed: deletion.removed };
  return { outcome: 'later', why, removed: deletion.wasGone ? undefined : part };
}

/** Asks both sides: only the pool knows of a listener that redirects to it, and not every cloud's pool says. */
async function usersOf(api: Api, pool: PoolLinksRow, { parent = '' }: Resource): Promise<string[]> {
  const search = { kind: LISTENER, field: 'parent', value: parent } as const;
  const siblings = await searchRows(api.send, api.collections.of(LISTENER), search, api.scope.project);
  const users = siblings.filter(({ uses }) => uses?.includes(pool.id));
  return [...(pool.listeners ?? []), ...users.map(({ id }) => id)];
}

/** For clouds whose load balancers do not list their pools. */
async function findPools(api: Api, loadBalancerId: string): Promise<string[]> {
  const pools = api.collections.poolLinks();
  const rows = await fetchRows(
    api.send,
    pools,
    [[pools.projectFilter, api.scope.project]],
    (row) => PoolLinksRow.safeParse(row).data,
  );
  return rows.filter((pool) => pool.loadbalancers?.includes(loadBalancerId)).map(({ id }) => id);
}
