import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Backend, PendingFault } from '../lab-cloud.js';
import { serveOnLoopback, type LoopbackServer } from '../loopback.js';
import type { CatalogEntry, Site, TenantName } from '../site.js';
import { HTML_NOT_FOUND, Refusal, type Reply, type Request } from './http.js';
import { hexId, Keystone } from './keystone.js';
import { cloudTime, DEFAULT_OPTIONS, type SimulatorOptions } from './options.js';
import { PendingOperations } from './pending.js';
import { Region } from './region.js';
import { seedSite } from './seed.js';

const MAX_URL_LENGTH = 8190;
const ENDPOINT = /^\/(?:identity|(?<service>network|load-balancer)\/(?<region>[^/]+)\/[^/]+)/;

/** Keystone, Neutron and Octavia on one loopback port. test/openstack/ holds it to the real ones. */
export class Simulator implements Backend {
  readonly site: Site;
  private readonly keystone: Keystone;
  private readonly pending: PendingOperations;
  private readonly regions = new Map<string, Region>();

  private constructor(
    private readonly server: LoopbackServer,
    private readonly options: SimulatorOptions,
  ) {
    this.site = seedSite(`${server.url}/identity/v3`);
    this.keystone = new Keystone(this.site, options, () => this.catalog());
    this.pending = new PendingOperations(options);
    for (const name of [...options.otherRegions, this.site.region]) {
      this.regions.set(name, new Region(this.site, options, this.pending));
    }
  }

  static async start(options: Partial<SimulatorOptions> = {}): Promise<Simulator> {
    const server = await serveOnLoopback((request, body, response): void => {
      response.setHeader('date', cloudTime(simulator.options).toUTCString());
      respond(response, simulator.answer(request, body));
    });
    const simulator = new Simulator(server, { ...DEFAULT_OPTIONS, ...options });
    return simulator;
  }

  /** Takes effect with the next request; a change to the catalog, with the next login. */
  configure(options: Partial<Omit<SimulatorOptions, 'otherRegions' | 'lbaas'>>): void {
    Object.assign(this.options, options);
  }

  /** Every token issued so far is refused from now on. */
  expireTokens(): void {
    this.keystone.expireTokens();
  }

  /** Unlike expiry, this goes unnoticed for five minutes by a service that has seen the token. */
  revokeTokens(): void {
    this.keystone.revokeTokens();
  }

  /** The old secret and all tokens stop working. A cloud.conf written afterwards has the new secret. */
  rotateApplicationCredential(tenant: TenantName = 'demo'): void {
    this.site.accounts[tenant].applicationCredential.secret = hexId();
    this.expireTokens();
  }

  /** Moves the timestamps of any resource into the past. */
  backdate(id: string, byMs: number): void {
    const row = [...this.regions.values()].map((region) => region.find(id)).find(Boolean);
    if (!row) throw new Error(`nothing has the ID ${id}`);
    const earlier = (time: string) =>
      new Date(Date.parse(`${time.slice(0, 19)}Z`) - byMs).toISOString().slice(0, 19) + time.slice(19);
    row.created_at = earlier(row.created_at);
    row.updated_at &&= earlier(row.updated_at);
  }

  /**
   * The load balancer and its VIP port go at once, and its listeners and pools stay: they can be read, and
   * every write to them gets a 409. The OVN provider leaves this behind. The lab's `clear()` removes them.
   */
  strandChildren(loadBalancerId: string): void {
    const region = [...this.regions.values()].find((each) => each.find(loadBalancerId));
    if (!region) throw new Error(`nothing has the ID ${loadBalancerId}`);
    region.model.strandChildren(loadBalancerId);
  }

  setPendingFault(fault: PendingFault, key: string, isOn: boolean): void {
    this.pending.setFault(fault, key, isOn);
  }

  clearPendingFaults(): void {
    this.pending.clearFaults();
    for (const { model } of this.regions.values()) model.eraseStranded();
  }

  stop(): Promise<void> {
    this.pending.stop();
    return this.server.close();
  }

  private catalog(): CatalogEntry[] {
    const { interfaces, versionedEndpoints, trailingSlash, hideOctavia, lbaas } = this.options;
    const entry = (type: string, name: string, path: (region: string, face: string) => string) => ({
      id: hexId(),
      type,
      name,
      endpoints: [...this.regions.keys()].flatMap((region) =>
        interfaces.map((face) => {
          const url = `${this.server.url}/${type}${path(region, face)}${trailingSlash ? '/' : ''}`;
          return { id: hexId(), interface: face, region, region_id: region, url };
        }),
      ),
    });
    const regional = (version: string) => (region: string, face: string) =>
      `/${region}/${face}${versionedEndpoints ? version : ''}`;
    return [
      entry('identity', 'keystone', () => '/v3'),
      entry('network', 'neutron', regional('/v2.0')),
      ...(lbaas === 'octavia' && !hideOctavia ? [entry('load-balancer', 'octavia', regional('/v2'))] : []),
    ];
  }

  private answer(message: IncomingMessage, body: Buffer): Reply {
    const url = new URL(this.server.url + message.url);
    const endpoint = ENDPOINT.exec(url.pathname);
    if (!endpoint) return HTML_NOT_FOUND;
    const { service, region: regionName = '' } = endpoint.groups ?? {};
    if (url.href.length > MAX_URL_LENGTH) {
      return service === 'network' ? { status: 414 } : { status: 400, html: '<html>Bad Request</html>' };
    }

    try {
      const request: Request = {
        method: message.method ?? 'GET',
        base: this.server.url + endpoint[0],
        path: url.pathname.slice(endpoint[0].length),
        query: url.searchParams,
        headers: message.headers,
        body: parseBody(body),
      };
      if (!service) return this.keystone.handle(request);
      const region = this.regions.get(regionName);
      const api = service === 'network' ? region?.neutron : region?.octavia;
      return api?.(request, () => this.keystone.authenticate(request, service)) ?? HTML_NOT_FOUND;
    } catch (error) {
      if (error instanceof Refusal) return error.reply;
      throw error;
    }
  }
}

function parseBody(body: Buffer): Request['body'] {
  try {
    return (body.length > 0 && JSON.parse(body.toString())) || {};
  } catch {
    throw new Refusal({ status: 400, html: '<html>Malformed request body</html>' });
  }
}

function respond(response: ServerResponse, { status, headers, json, html }: Reply): void {
  const body = html ?? JSON.stringify(json);
  const type = body && { 'content-type': html ? 'text/html' : 'application/json' };
  response.writeHead(status, { ...type, ...headers }).end(body);
}
