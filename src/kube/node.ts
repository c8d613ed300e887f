import { z } from 'zod';

export const NODES = '/api/v1/nodes';

/** Where the range of node ports begins, unless the cluster sets another. */
export const FIRST_NODE_PORT = 30_000;

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** The part of a Node that Mooring reads. */
export interface Node {
  uid: string;
  name: string;
  resourceVersion: string;
  createdAt: number;
  providerID?: string;
  /** The cloud's ID or name for its machine: the last segment of its providerID. */
  server: string | undefined;
  addresses: readonly string[];
  /** No controller makes it a backend. Control-plane Nodes usually have this label. */
  isExcluded: boolean;
}

export const NodeSchema: z.ZodType<Node> = z
  .object({
    metadata: z.object({
      uid: z.string(),
      name: z.string(),
      resourceVersion: z.string(),
      creationTimestamp: z.string(),
      labels: z.record(z.string(), z.string()).nullish(),
    }),
    spec: z.object({ providerID: z.string().optional() }).nullish(),
    status: z.object({ addresses: z.array(z.object({ address: z.string() })).nullish() }).nullish(),
  })
  .transform(({ metadata, spec, status }) => ({
    uid: metadata.uid,
    name: metadata.name,
    resourceVersion: metadata.resourceVersion,
    createdAt: Date.parse(metadata.creationTimestamp),
    providerID: spec?.providerID,
    server: spec?.providerID?.split('/').at(-1) || undefined,
    addresses: (status?.addresses ?? []).map(({ address }) => address),
    isExcluded: EXCLUDED in (metadata.labels ?? {}),
  }));

/** A cluster's Nodes, indexed. With `unreadable`, nothing is known of them. */
export class Nodes {
  readonly count: number;
  readonly hasWorkers: boolean;
  readonly providerIDs: readonly string[];
  /** Since when every backend list that the controller wrote has had one of these Nodes in it. */
  readonly oldestBackendSince: number;
  private readonly byAddress: Map<string, Node>;
  private readonly byServer: Map<string, Node>;

  constructor(
    nodes: readonly Node[],
    readonly unreadable?: string,
  ) {
    this.count = nodes.length;
    this.providerIDs = nodes.flatMap(({ providerID }) => providerID ?? []);
    const backends = nodes.filter(({ isExcluded }) => !isExcluded);
    this.hasWorkers = backends.length > 0;
    this.oldestBackendSince = Math.min(...(this.hasWorkers ? backends : nodes).map((node) => node.createdAt));
    this.byAddress = new Map(nodes.flatMap((node) => node.addresses.map((address) => [address, node])));
    this.byServer = new Map(nodes.flatMap((node) => (node.server ? [[node.server, node]] : [])));
  }

  at(address: string | undefined): Node | undefined {
    return this.byAddress.get(address ?? '');
  }

  runOn(server: string | undefined): boolean {
    return this.byServer.has(server ?? '');
  }

  /** The servers of one group have the same name up to its last dash, and the same length after it. */
  hasSiblingOf(server = ''): boolean {
    const groupOf = (name: string): string => `${name.replace(/-[^-]*$/, '')} ${name.length}`;
    return [...this.byServer.keys()].some((each) => groupOf(each) === groupOf(server));
  }

  anyServer(): string | undefined {
    const [server] = this.byServer.keys();
    return server;
  }
}
