import { randomUUID } from 'node:crypto';
import { omit, route, type AuthenticatedRequest, type Fields, type Route } from '../http.js';
import { project } from '../query.js';
import { Table } from '../table.js';
import type { LoadBalancerModel } from './model.js';
import type { Dialect, Kind, Row } from './rows.js';

const references = (rows: Row[]) => rows.map(({ id }) => ({ id }));

/** The fields by which a row names its relatives. */
function relations({ tables }: LoadBalancerModel, kind: Kind, row: Row): Fields {
  const loadbalancers = [{ id: row.loadbalancer_id }];
  switch (kind) {
    case 'loadbalancer':
      return {
        listeners: references(tables.listener.where('loadbalancer_id', row.id)),
        pools: references(tables.pool.where('loadbalancer_id', row.id)),
      };
    case 'listener':
      return { loadbalancers, l7policies: row.l7policies ?? [] };
    case 'pool':
      return {
        loadbalancers,
        listeners: references(tables.listener.where('default_pool_id', row.id)),
        members: references(tables.member.where('pool_id', row.id)),
        healthmonitor_id: tables.healthmonitor.where('pool_id', row.id)[0]?.id ?? null,
      };
    case 'healthmonitor':
      return { pools: [{ id: row.pool_id }] };
    case 'member':
      return { subnet_id: row.subnet_id ?? null };
  }
}

/** The routes under `/lbaas`, which Octavia took over from neutron-lbaas. */
export function lbaasRoutes(model: LoadBalancerModel, dialect: Dialect): Route[] {
  const render = (kind: Kind, row: Row) =>
    dialect.present(kind, { ...omit(row, ['loadbalancer_id', 'pool_id']), ...relations(model, kind, row) });
  const one = (status: number, kind: Kind, row: Row, { query }: AuthenticatedRequest) => ({
    status,
    json: { [kind]: project(render(kind, row), query) },
  });
  const list = (kind: Kind, table: Table<Row>, request: AuthenticatedRequest) =>
    dialect.list({ kind, table, render: (row) => render(kind, row) }, request);
  const pool = ({ caller }: AuthenticatedRequest, id: unknown) => model.find('pool', caller, id);

  function fieldsOf(kind: Kind, request: AuthenticatedRequest): Fields {
    const fields = request.body[kind] as Fields | undefined;
    if (!fields) throw dialect.refuse(400, `Missing argument: "${kind}"`);
    dialect.validate(kind, fields);
    return fields;
  }

  function itemRoutes(kind: Kind, path: string): Route[] {
    const find = ({ caller }: AuthenticatedRequest, ids: string[]) => model.find(kind, caller, ids.at(-1));
    return [
      route('GET', path, (request, ...ids) => one(200, kind, find(request, ids), request)),
      route('PUT', path, (request, ...ids) => {
        const row = find(request, ids);
        model.update(kind, row, fieldsOf(kind, request));
        return one(200, kind, row, request);
      }),
      route('DELETE', path, (request, ...ids) => {
        model.remove(kind, find(request, ids), request.query.get('cascade')?.toLowerCase() === 'true');
        return { status: 204 };
      }),
    ];
  }

  function collection(kind: Kind, create: (request: AuthenticatedRequest, fields: Fields) => Row): Route[] {
    const path = `/lbaas/${kind}s`;
    return [
      route('GET', path, (request) => list(kind, model.tables[kind], request)),
      route('POST', path, (request) => one(201, kind, create(request, fieldsOf(kind, request)), request)),
      ...itemRoutes(kind, `${path}/*`),
    ];
  }

  const members = '/lbaas/pools/*/members';
  return [
    ...collection('loadbalancer', ({ caller }, fields) => model.createLoadBalancer(caller, fields)),
    ...collection('listener', ({ caller }, fields) => model.createListener(caller, fields)),
    ...collection('pool', ({ caller }, fields) => model.createPool(caller, fields)),
    ...collection('healthmonitor', (request, fields) =>
      model.createInPool('healthmonitor', pool(request, fields.pool_id), fields),
    ),
    // A policy is no row of its own here: it only shows on its listener.
    route('POST', '/lbaas/l7policies', ({ caller, body }) => {
      const l7policy = { ...(body.l7policy as { listener_id: string }), id: randomUUID() };
      const listener = model.find('listener', caller, l7policy.listener_id);
      const l7policies = [listener.l7policies ?? [], { id: l7policy.id }].flat();
      model.update('listener', listener, { l7policies });
      return { status: 201, json: { l7policy } };
    }),
    route('GET', members, (request, poolId) => {
      if (!model.tables.pool.get(poolId)) throw dialect.noSuchPool(poolId);
      const ofPool = new Table<Row>();
      for (const row of model.tables.member.where('pool_id', pool(request, poolId).id)) ofPool.insert(row);
      return list('member', ofPool, request);
    }),
    route('POST', members, (request, poolId) =>
      one(
        201,
        'member',
        model.createInPool('member', pool(request, poolId), fieldsOf('member', request)),
        request,
      ),
    ),
    route('PUT', members, (request, poolId) => {
      model.replaceMembers(pool(request, poolId), (request.body.members ?? []) as Fields[]);
      return { status: 202 };
    }),
    ...itemRoutes('member', `${members}/*`),
  ];
}
