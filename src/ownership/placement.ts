/** Which cluster a unit physically serves. Names can be shared or rewritten; where the traffic goes cannot. */
import { searchValues, type Backend, type Resource } from '../clouds/cloud.js';
import type { Nodes } from '../kube/node.js';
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

  /** `subnets` are those that the load balancer itself is on. */
  placementOf(backends: Backends | undefined, subnets: readonly string[] = []): Placement {
    const { nodes, isClusterGone } = this.facts;
    if (backends === undefined) return {};
    if (backends === 'unread') return { unchecked: 'its members have not been read' };
    if (backends.length > 0 && nodes.unreadable) {
      return { unchecked: `its backends cannot be compared with the Nodes: ${nodes.unreadable}` };
    }

    const onNodes = backends.filter((backend) => this.isNode(backend));
    // Another cluster's servers can have the same addresses as the Nodes, on a subnet of its own.
    const lookAlikes = onNodes.filter(({ server, subnet }) => !server && this.isOtherSubnet(subnet));
    const isTied = lookAlikes.length < onNodes.length;
    const stranger =
      backends.find((backend) => !onNodes.includes(backend) && this.isStranger(backend, onNodes)) ??
      (isTied ? lookAlikes[0] : undefined);
    const serves =
      stranger && `it serves ${stranger.address ?? stranger.server ?? ''}, which is no Node of this cluster`;
    if (isTied) return { tie: 'nodes', addedTo: serves };
    if (serves) return { elsewhere: serves };

    const [subnet] = [...onNodes.flatMap((backend) => backend.subnet ?? []), ...subnets];
    if (subnet === undefined || isClusterGone) return {};
    if (this.isOtherSubnet(subnet))
      return { elsewhere: `it is on subnet ${subnet}, which this cluster does not use` };
    return this.subnets.has(subnet) ? { tie: 'subnet' } : {};
  }

  private isOtherSubnet(subnet: string | undefined): boolean {
    return subnet !== undefined && this.subnets.size > 0 && !this.subnets.has(subnet);
  }

  /** Clusters on separate networks often have the same addresses, so the device behind an address decides. */
  private isNode({ server, address = '', subnet = '' }: Backend): boolean {
    const { nodes } = this.facts;
    const device = server ?? this.ports.get(address).find(({ subnets }) => subnets?.includes(subnet))?.parent;
    const node = nodes.at(address);
    return nodes.runOn(device) || (node !== undefined && (device === undefined || node.server === undefined));
  }

  /** A controller that was down has left former Nodes among the backends. Those are no sign of another user. */
  private isStranger(
    { address = '', subnet = '', name, port, createdAt }: Backend,
    onNodes: readonly Backend[],
  ): boolean {
    const { nodes, isClusterGone } = this.facts;
    if (nodes.count === 0 && !isClusterGone) return false;
    // A member's subnet can be the load balancer's own, from which its address is routed to another.
    const mayBeRouted = !this.nodeSubnets.has(subnet);
    if (this.ports.get(address).some(({ subnets }) => mayBeRouted || subnets?.includes(subnet))) return true;
    const looksLikeTheRest = onNodes.some(
      (node) => node.port === port && Boolean(node.name) === Boolean(name),
    );
    const predatesTheNodes = createdAt !== undefined && createdAt <= nodes.oldestBackendSince;
    return !isClusterGone && !looksLikeTheRest && !predatesTheNodes;
  }
}
