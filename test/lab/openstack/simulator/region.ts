import type { Site } from '../site.js';
import type { Api } from './http.js';
import { LoadBalancerModel } from './lbaas/model.js';
import { neutronLbaasDialect } from './lbaas/neutron-lbaas.js';
import { octaviaApi, octaviaDialect } from './lbaas/octavia.js';
import { lbaasRoutes } from './lbaas/routes.js';
import { neutronApi } from './neutron/api.js';
import { Network } from './neutron/network.js';
import type { SimulatorOptions } from './options.js';
import type { PendingOperations } from './pending.js';

/** One region's resources, and the APIs in front of them. */
export class Region {
  readonly neutron: Api;
  readonly octavia: Api | undefined;
  readonly model: LoadBalancerModel;
  private readonly network: Network;

  constructor(site: Site, options: SimulatorOptions, pending: PendingOperations) {
    const hasOctavia = options.lbaas === 'octavia';
    const dialect = hasOctavia ? octaviaDialect(options) : neutronLbaasDialect(options);
    this.network = new Network(site, options);
    this.model = new LoadBalancerModel(this.network, pending, dialect);
    const routes = lbaasRoutes(this.model, dialect);
    this.neutron = neutronApi(this.network, hasOctavia ? [] : routes);
    this.octavia = hasOctavia ? octaviaApi(routes, options) : undefined;
  }

  find(id: string): { created_at: string; updated_at: string | null } | undefined {
    const { floatingIps, ports, securityGroups } = this.network;
    const tables = [floatingIps, ports, securityGroups, ...Object.values(this.model.tables)];
    return tables.map((table) => table.get(id)).find(Boolean);
  }
}
