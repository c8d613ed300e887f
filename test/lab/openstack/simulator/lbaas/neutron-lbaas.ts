import { omit } from '../http.js';
import { badRequest, neutronError } from '../neutron/errors.js';
import { listAsNeutron } from '../neutron/listing.js';
import type { SimulatorOptions } from '../options.js';
import type { Dialect, Kind } from './rows.js';

const ADDED_BY_OCTAVIA = ['tags', 'created_at', 'updated_at', 'project_id', 'provider', 'vip_network_id'];
const FILTERABLE = [
  'id',
  'name',
  'description',
  'tenant_id',
  'loadbalancer_id',
  'vip_port_id',
  'vip_address',
];

const notFound = (kind: Kind, id: unknown) =>
  neutronError(404, 'EntityNotFound', `${kind} ${id} could not be found`);

/**
 * Octavia's predecessor, in the odd form that one public cloud served: `listeners` as bare IDs, and no
 * `pools`. The real lab cannot run it, so no contract test backs this dialect.
 */
export function neutronLbaasDialect(options: SimulatorOptions): Dialect {
  return {
    cascades: false,
    vipPort: (id) => ({ name: `loadbalancer-${id}`, device_id: id, device_owner: 'neutron:LOADBALANCERV2' }),
    validate(_kind, fields) {
      const unknown = ['tags', 'listeners'].find((field) => field in fields);
      if (unknown) throw badRequest(`Unrecognized attribute(s) '${unknown}'`);
    },
    checkQuota(used) {
      if (used >= options.loadBalancerQuota) {
        throw neutronError(409, 'OverQuota', "Quota exceeded for resources: ['loadbalancer'].");
      }
    },
    present(kind, fields) {
      const shown = omit(fields, ADDED_BY_OCTAVIA);
      if (kind !== 'loadbalancer') return shown;
      return {
        ...omit(shown, ['pools']),
        listeners: (fields.listeners as { id: string }[]).map(({ id }) => id),
      };
    },
    list: ({ kind, table, render }, request) =>
      listAsNeutron(
        { plural: `${kind}s`, table, render, filterable: FILTERABLE, dropsUnknownFilters: true },
        request,
        options,
      ),
    notFound,
    noSuchPool: (id) => notFound('pool', id),
    forbidden: notFound,
    busy: (_kind, { id, provisioning_status }) =>
      neutronError(
        409,
        'StateInvalid',
        `Invalid state ${provisioning_status} of loadbalancer resource ${id}`,
      ),
    hasChildren: (kind, { id }) => neutronError(409, 'EntityInUse', `A child is using this ${kind} ${id}`),
    refuse: (status, message) => neutronError(status, status === 409 ? 'Conflict' : 'BadRequest', message),
  };
}
