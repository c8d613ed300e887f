export interface SimulatorOptions {
  /** How long a load balancer stays in PENDING_*. */
  pendingMs: number;
  /** The most rows that either service puts on a page. Unset: no limit in Neutron, 1000 in Octavia. */
  maxPageSize: number | undefined;
  /** Both services accept every filter and apply none. */
  ignoreFilters: boolean;
  /** Which service has the load balancers. With `neutron-lbaas` there is no Octavia at all. */
  lbaas: 'octavia' | 'neutron-lbaas';
  /** Leaves a running Octavia out of new tokens' catalogs. */
  hideOctavia: boolean;
  /** Whether Neutron has its tagging extension. */
  neutronTags: boolean;
  /** Registers the endpoints as `.../v2.0` and `.../v2`. */
  versionedEndpoints: boolean;
  trailingSlash: boolean;
  /** Listed before `RegionOne` in the catalog, and empty: picking the wrong one makes everything absent. */
  otherRegions: string[];
  /** The lab's own clients need `public`. */
  interfaces: string[];
  /** How far the cloud's clock is ahead. It shifts the times that are written from now on, and the Date header. */
  clockOffsetMs: number;
  /** False: Octavia's provider answers a cascading delete with a 501. The lab's own `clear()` needs it true. */
  cascade: boolean;
  /** The answer to a tag write on a resource that has gone. Neutron 2025.1 gives a 500. */
  vanishedTagStatus: 404 | 500;
  tokenLifetimeMs: number;
  floatingIpQuota: number;
  loadBalancerQuota: number;
}

export const DEFAULT_OPTIONS: SimulatorOptions = {
  pendingMs: 20,
  maxPageSize: undefined,
  ignoreFilters: false,
  lbaas: 'octavia',
  hideOctavia: false,
  neutronTags: true,
  versionedEndpoints: false,
  trailingSlash: false,
  otherRegions: [],
  interfaces: ['internal', 'public'],
  clockOffsetMs: 0,
  cascade: true,
  vanishedTagStatus: 404,
  tokenLifetimeMs: 3_600_000,
  floatingIpQuota: 50_000,
  loadBalancerQuota: 50_000,
};

export const cloudTime = ({ clockOffsetMs }: SimulatorOptions): Date => new Date(Date.now() + clockOffsetMs);
