/** Which cluster a unit physically serves. Names can be shared or rewritten; where the traffic goes cannot. */
import { searchValues, type Backend, type Resource } from '../clouds/cloud.js';
import { FIRST_NODE_PORT, type Nodes } from '../kube/node.js';
import { Multimap } from '../support/multimap.js';
import type { Backends } from './unit.js';

export interface Placement {
  /** What ties it to this cluster. A subnet is the weaker tie, since clusters can share one. */
  tie?: 'nodes' | 'subnet';
  /** Why it seems to be another cluster's. */
  elsewhere?: string;
  /** It serves this cluster's Nodes, and something else too. */
  addedTo?: string;
  unchecked?: string;
}

export interface NetworkFacts {
  nodes: Nodes;
  resources: readonly Resource[];
  /** The subnets of the load balancers that are known to be this cluster's. */
  subnets: readonly string[];
  /** The cluster in question has no Nodes left. `nodes` are then those of the cluster that asks, if any. */
  isClusterGone: boolean;
}

const TIME_TO_POPULATE = 30_000;

export class Network {
  private readonly ports = new Multimap<Resource>();
  private readonly nodeSubnets: Set<string>;
  private readonly subnets: Set<string>;

  constructor(private readonly facts: NetworkFacts) {
    const ports = facts.resources.filter(({ subnets }) => subnets);
    for (const port of ports) this.ports.add(searchValues(port, 'address'), port);
    const nodePorts = ports.filter(({ parent }) => facts.nodes.runOn(parent));
    this.nodeSubnets = new Set(nodePorts.flatMap(({ subnets = [] }) => subnets));
    this.subnets = new Set([...facts.subnets, ...this.nodeSubnets]);
  }

  /** `owner` is the load balancer or the group that has these backends. */
  placementOf(backends: Backends | undefined, owner: Pick<Resource, 'subnets' | 'createdAt'>): Placement {
    const { nodes, isClusterGone } = this.facts;
    if (backends === undefined) return {};
    if (backends === 'unread') return { unchecked: 'its members have not been read' };
    if (backends.length > 0 && nodes.unreadable) {
      return { unchecked: `its backends cannot be compared with the Nodes: ${nodes.unreadable}` };
    }

    const onNodes = backends.filter((backend) => this.isNode(backend));
    const isTied = onNodes.some((backend) => this.isSurelyNode(backend));
    // Another cluster's servers can have the same addresses as the Nodes, on a subnet of its own.
    const stranger =
      backends.find((backend) => !onNodes.includes(backend) && this.isStranger(backend, onNodes, owner)) ??
      onNodes.find(({ server, subnet }) => isTied && !server && this.isOtherSubnet(subnet));
    const serves =
      stranger && `it serves ${stranger.address ?? stranger.server ?? ''}, which is no Node of this cluster`;
    if (isTied) return { tie: 'nodes', addedTo: serves };
    if (stranger && isClusterGone)
      return { elsewhere: `its backend ${stranger.address ?? stranger.server ?? ''} still exists` };
    if (serves) return { elsewhere: serves };

    const [subnet] = [...onNodes.flatMap((backend) => backend.subnet ?? []), ...(owner.subnets ?? [])];
    if (subnet === undefined || isClusterGone) return {};
    if (this.isOtherSubnet(subnet))
      return { elsewhere: `it is on subnet ${subnet}, which this cluster does not use` };
    return this.subnets.has(subnet) ? { tie: 'subnet' } : {};
  }

  /** While none of the cluster's subnets is known, an address ties only if no second port has it. */
  private isSurelyNode({ server, address = '', subnet }: Backend): boolean {
    if (server !== undefined || subnet === undefined || this.subnets.has(subnet)) return true;
    return this.subnets.size === 0 && this.ports.get(address).length <= 1;
  }

  private isOtherSubnet(subnet: string | undefined): boolean {
    return subnet !== undefined && this.subnets.size > 0 && !this.subnets.has(subnet);
  }

  /** Clusters on separate networks often have the same addresses, so the device behind an address decides. */
  private isNode({ server, name, address = '', subnet = '' }: Backend): boolean {
    const { nodes } = this.facts;
    const device = server ?? this.ports.get(address).find(({ subnets }) => subnets?.includes(subnet))?.parent;
    const node = nodes.at(address);
    // The controller names its members, and makes none of an excluded Node. A person's API load balancer has such.
    if (node?.isExcluded && server === undefined && !name) return false;
    return nodes.runOn(device) || (node !== undefined && (device === undefined || node.server === undefined));
  }

  /** A controller that was down has left former Nodes among the backends. Those are no sign of another user. */
  private isStranger(
    backend: Backend,
    onNodes: readonly Backend[],
    owner: Pick<Resource, 'createdAt'>,
  ): boolean {
    const { nodes, isClusterGone } = this.facts;
    const { address = '', subnet = '', server, name, port, createdAt = Infinity } = backend;
    if (backend.exists !== undefined) return backend.exists;
    // A member's subnet can be the load balancer's own, from which its address is routed to another.
    const mayBeRouted = !this.nodeSubnets.has(subnet);
    const isLive = this.ports.get(address).some(({ subnets }) => mayBeRouted || subnets?.includes(subnet));
    if (isClusterGone) return isLive && backend.presence?.state !== 'absent';
    // With no Node left to compare with, only the members that it was made with are known to be no other cluster's.
    if (nodes.count === 0) return isLive && createdAt > (owner.createdAt ?? -Infinity) + TIME_TO_POPULATE;
    if (isLive) return true;
    const predatesTheNodes = createdAt <= nodes.oldestBackendSince;
    // Whether an instance still exists cannot be read, so it must at least be named as the Nodes' servers are.
    if (address === '') return !nodes.hasSiblingOf(server) || (onNodes.length === 0 && !predatesTheNodes);
    const looksLikeTheRest = onNodes.some(
      (node) => node.port === port && Boolean(node.name) === Boolean(name),
    );
    // With every worker gone, there is no Node among the members to look like.
    const isLastWorker =
      !nodes.hasWorkers && Boolean(name) && this.subnets.has(subnet) && (port ?? 0) >= FIRST_NODE_PORT;
    return !looksLikeTheRest && !predatesTheNodes && !isLastWorker;
  }
}
