import { canSee, dispatch, hasOverlongText, frameworkNotFound, MAX_TEXT, Refusal, route } from '../http.js';
import type { Api, AuthenticatedRequest, Reply, Request, Route } from '../http.js';
import type { SimulatorOptions } from '../options.js';
import { firstPage, parseFilters, project, select, TAG_FILTERS, type Filters } from '../query.js';
import { fold } from '../table.js';
import { KINDS, type Dialect, type Kind, type Listing, type Row } from './rows.js';

const MAX_PAGE_SIZE = 1000;
const NEWEST_MINOR_VERSION = 26;
const VERSION = /^\/v2(\.0)?(?=\/)/;

const TITLES: Record<Kind, string> = {
  loadbalancer: 'Load Balancer',
  listener: 'Listener',
  pool: 'Pool',
  member: 'Member',
  healthmonitor: 'Health Monitor',
};

const COMMON_FILTERS = [
  'id',
  'name',
  'project_id',
  'provisioning_status',
  'operating_status',
  ...TAG_FILTERS,
];
const FILTERS: Record<Kind, string[]> = {
  loadbalancer: ['description', 'provider', 'vip_port_id', 'vip_address', 'vip_subnet_id', 'vip_network_id'],
  listener: ['description', 'loadbalancer_id', 'protocol', 'protocol_port', 'default_pool_id'],
  pool: ['description', 'loadbalancer_id', 'protocol'],
  member: ['address', 'protocol_port'],
  healthmonitor: ['pool_id', 'type'],
};

const fault = (status: number, faultstring: string) =>
  new Refusal({
    status,
    json: { faultcode: status < 500 ? 'Client' : 'Server', faultstring, debuginfo: null },
  });
const forbidden = () => fault(403, 'Policy does not allow this request to be performed.');
const notFound = (kind: Kind, id: unknown) => fault(404, `${TITLES[kind]} ${id} not found.`);

export function octaviaDialect(options: SimulatorOptions): Dialect {
  return {
    cascades: true,
    vipPort: (id) => ({ name: `octavia-lb-${id}`, device_id: `lb-${id}`, device_owner: 'Octavia' }),
    validate(_kind, fields) {
      if (hasOverlongText(fields))
        throw fault(400, `Value should have a maximum character requirement of ${MAX_TEXT}`);
      const listeners = (fields.listeners ?? []) as { default_pool?: { name?: string } }[];
      if (listeners.some(({ default_pool }) => default_pool && !default_pool.name)) {
        throw fault(
          400,
          'Validation failure: Pools must be named when creating a fully populated loadbalancer.',
        );
      }
      const tags = (fields.tags ?? []) as string[];
      if (new Set(tags.map(fold)).size < tags.length) throw fault(500, 'Duplicate entry for key PRIMARY');
    },
    checkQuota(used) {
      if (used >= options.loadBalancerQuota)
        throw fault(403, 'Quota has been met for resources: Load Balancer');
    },
    present: (kind, fields) =>
      kind === 'loadbalancer'
        ? {
            additional_vips: [],
            flavor_id: null,
            vip_qos_policy_id: null,
            availability_zone: null,
            ...fields,
          }
        : fields,
    list: (listing, request) => list(listing, request, options),
    notFound,
    noSuchPool: (id) =>
      new Refusal({
        status: 404,
        json: { code: 404, title: 'Bad Request', description: `Pool ${id} not found.` },
      }),
    forbidden,
    busy: (kind, { id, provisioning_status }) =>
      kind === 'loadbalancer'
        ? fault(409, `Invalid state ${provisioning_status} of loadbalancer resource ${id}`)
        : fault(409, `Load Balancer ${id} is immutable and cannot be updated.`),
    hasChildren: (_kind, { id }) =>
      fault(400, `Validation failure: Cannot delete Load Balancer ${id} - it has children`),
    refuse: fault,
  };
}

function checkedFilters(
  kind: Kind,
  { query, caller }: AuthenticatedRequest,
  options: SimulatorOptions,
): Filters {
  const projectId = query.get('project_id') ?? caller.projectId;
  if (!caller.isAdmin && (!projectId || projectId !== caller.projectId)) throw forbidden();
  if (options.ignoreFilters) return new Map();

  const filters = parseFilters(query);
  for (const [key, values] of filters) {
    if (![...COMMON_FILTERS, ...FILTERS[kind]].includes(key)) {
      throw fault(400, 'One or more arguments are either duplicate or invalid');
    }
    if (values.length > 1 && !TAG_FILTERS.includes(key))
      throw fault(500, 'Operand should contain 1 column(s)');
  }
  return filters;
}

function list(
  { kind, table, render }: Listing,
  request: AuthenticatedRequest,
  options: SimulatorOptions,
): Reply {
  const { query, caller } = request;
  const filters = checkedFilters(kind, request, options);
  const maximum = options.maxPageSize ?? MAX_PAGE_SIZE;
  const limit = Math.min(Number(query.get('limit') ?? maximum), maximum);
  if (!(limit > 0)) throw fault(500, 'Invalid limit');

  const marker = query.get('marker');
  const after = marker === null ? -1 : table.position(marker);
  if (after === undefined) throw fault(400, `Supplied pagination marker '${marker}' is not valid.`);
  const position = (row: Row) => table.position(row.id) ?? 0;
  const rows = select(table, filters)
    .filter((row) => canSee(caller, row) && position(row) > after)
    .sort((a, b) => position(a) - position(b));
  const page = firstPage(rows, limit, filters);

  // The links carry the limit and the marker only: whoever follows one loses every filter.
  const link = (rel: string, row: Row | undefined, extra = '') =>
    row ? [{ href: `${request.base}${request.path}?limit=${limit}&marker=${row.id}${extra}`, rel }] : [];
  const links = [
    ...(marker === null ? [] : link('previous', page[0], '&page_reverse=True')),
    ...(page.length < limit ? [] : link('next', page.at(-1))),
  ];
  return {
    status: 200,
    json: { [`${kind}s`]: page.map((row) => project(render(row), query)), [`${kind}s_links`]: links },
  };
}

export function octaviaApi(lbaasRoutes: Route[], options: SimulatorOptions): Api {
  const routes = [
    ...lbaasRoutes,
    route('GET', '/lbaas/quotas/*', ({ caller }, projectId) => {
      if (!canSee(caller, { tenant_id: projectId })) throw forbidden();
      return { status: 200, json: { quota: { load_balancer: options.loadBalancerQuota } } };
    }),
  ];

  return (request, authenticate) => {
    if (request.path === '' || request.path === '/') return versions(request);
    const authenticated = { ...request, caller: authenticate() };
    if (!VERSION.test(request.path)) return frameworkNotFound(request);
    const path = request.path.replace(VERSION, '');
    refuseDoubledVersion(path);
    return dispatch(routes, authenticated, path) ?? frameworkNotFound(request);
  };
}

/** Octavia takes a second version for the first argument: an item's ID, or a listing's project. */
function refuseDoubledVersion(path: string): void {
  const [, version, collection, item] = /^\/(v2(?:\.0)?)\/lbaas\/(\w+)(\/.+)?$/.exec(path) ?? [];
  const kind = KINDS.find((each) => `${each}s` === collection);
  if (kind) throw item ? notFound(kind, version) : forbidden();
}

function versions({ base }: Request): Reply {
  const all = Array.from({ length: NEWEST_MINOR_VERSION + 1 }, (_, minor) => ({
    id: `v2.${minor}`,
    status: minor === NEWEST_MINOR_VERSION ? 'CURRENT' : 'SUPPORTED',
    links: [{ href: `${base}/v2`, rel: 'self' }],
  }));
  return { status: 200, json: { versions: all } };
}
