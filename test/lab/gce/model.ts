/** What Compute stores, and the rules that it enforces. Paths start at `projects/`. */

export const LINK_BASE = 'https://www.googleapis.com/compute/v1/';

/** For each collection: the `kind` of a row, and of its aggregated list if it has one. */
export const COLLECTIONS: Record<string, { kind: string; aggregated?: string }> = {
  forwardingRules: { kind: 'forwardingRule', aggregated: 'forwardingRuleAggregatedList' },
  targetPools: { kind: 'targetPool', aggregated: 'targetPoolAggregatedList' },
  backendServices: { kind: 'backendService', aggregated: 'backendServiceAggregatedList' },
  addresses: { kind: 'address', aggregated: 'addressAggregatedList' },
  healthChecks: { kind: 'healthCheck', aggregated: 'healthChecksAggregatedList' },
  httpHealthChecks: { kind: 'httpHealthCheck' },
  firewalls: { kind: 'firewall' },
  instances: { kind: 'instance' },
  instanceGroups: { kind: 'instanceGroup' },
  instanceGroupManagers: { kind: 'instanceGroupManager' },
};

/** What Compute fills in. The controller rebuilds a load balancer whose forwarding rule shows no scheme. */
const DEFAULTS: Partial<Record<string, object>> = {
  address: { addressType: 'EXTERNAL', networkTier: 'PREMIUM' },
  forwardingRule: { loadBalancingScheme: 'EXTERNAL', networkTier: 'PREMIUM' },
};

export interface Row {
  kind: string;
  id: string;
  name: string;
  selfLink: string;
  description?: string;
  [field: string]: unknown;
}

export type Fields = { name: string } & Record<string, unknown>;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export const notFound = (path: string) =>
  new Refusal(404, 'notFound', `The resource '${path}' was not found`);

export const pathOf = ({ selfLink }: Row) => selfLink.slice(LINK_BASE.length);

/** Compute's timestamps are in Pacific time. */
export const timestamp = () => new Date(Date.now() - 8 * 3_600_000).toISOString().replace('Z', '-08:00');

export class Model {
  private readonly rows = new Map<string, Row>();
  /** Beyond what a JavaScript number holds, as the real ones are. */
  private lastId = 8_000_000_000_000_000_000n;
  private lastAddress = 0;

  all(): Row[] {
    return [...this.rows.keys()].sort().flatMap((path) => this.find(path) ?? []);
  }

  find(path: string): Row | undefined {
    const row = this.rows.get(path);
    if (row?.kind !== 'compute#address') return row;
    const users = [...this.rows.values()].filter(({ IPAddress }) => IPAddress === row.address);
    if (users.length === 0) return { ...row, status: 'RESERVED' };
    return { ...row, status: 'IN_USE', users: users.map(({ selfLink }) => selfLink) };
  }

  insert(collectionPath: string, fields: Fields): Row {
    const path = `${collectionPath}/${fields.name}`;
    if (this.rows.has(path)) throw new Refusal(409, 'alreadyExists', `The resource '${path}' already exists`);
    // A pool goes on listing an instance that has been deleted.
    const missing = linksIn({ ...fields, instances: [] }).find((link) => !this.rows.has(link));
    if (missing) throw notFound(missing);

    const { kind } = COLLECTIONS[collectionPath.split('/').at(-1)!];
    if (kind === 'address' && this.all().some(({ address }) => address && address === fields.address))
      throw new Refusal(400, 'invalid', 'Specified IP address is already reserved.');
    const addressField = { address: 'address', forwardingRule: 'IPAddress' }[kind];
    this.rows.set(path, {
      kind: `compute#${kind}`,
      id: String(++this.lastId),
      creationTimestamp: timestamp(),
      selfLink: LINK_BASE + path,
      ...DEFAULTS[kind],
      ...fields,
      ...(addressField && { [addressField]: fields[addressField] ?? `203.0.113.${++this.lastAddress}` }),
    });
    return this.find(path)!;
  }

  update(path: string, fields: Record<string, unknown>): void {
    const row = this.rows.get(path);
    if (!row) throw notFound(path);
    this.rows.set(path, { ...row, ...fields });
  }

  /** Nothing refers to a firewall rule, so nothing protects one. An address in use becomes ephemeral. */
  checkRemovable(path: string): Row {
    const row = this.rows.get(path);
    if (!row) throw notFound(path);
    const user = [...this.rows.values()].find(
      (other) => other !== row && linksIn({ ...other, instances: [] }).includes(path),
    );
    if (!user) return row;
    const message = `The resource '${path}' is already being used by '${pathOf(user)}'`;
    throw new Refusal(400, 'resourceInUseByAnotherResource', message);
  }

  remove(path: string): Row {
    const row = this.checkRemovable(path);
    this.rows.delete(path);
    return row;
  }
}

function linksIn(value: unknown): string[] {
  if (typeof value === 'string') return value.startsWith(LINK_BASE) ? [value.slice(LINK_BASE.length)] : [];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(linksIn) : [];
}
