import { eventually } from '../wait.js';
import { CloudApi } from './api.js';
import type { Fields } from './collection.js';
import type { FloatingIp, Listener, LoadBalancer, Port, Resource } from './resources.js';
import type { Session } from './session.js';

/** Where a client puts what it creates. */
export interface Placement {
  publicNetworkId: string;
  networkId: string;
  subnetId: string;
}

const PENDING_TIMEOUT_MS = 60_000;

/** What a person does in a cloud. Unlike the bare collections, these methods wait for the outcome. */
export class CloudClient extends CloudApi {
  constructor(
    session: Session,
    readonly placement: Placement,
  ) {
    super(session);
  }

  createFloatingIp(fields: { description?: string; port_id?: string } = {}): Promise<FloatingIp> {
    return this.floatingIps.create({ floating_network_id: this.placement.publicNetworkId, ...fields });
  }

  attach(floatingIpId: string, portId: string): Promise<FloatingIp> {
    return this.floatingIps.update(floatingIpId, { port_id: portId });
  }

  detach(floatingIpId: string): Promise<FloatingIp> {
    return this.floatingIps.update(floatingIpId, { port_id: null });
  }

  async forwardPort(floatingIpId: string, port: Port): Promise<void> {
    await this.session.call('network', 'POST', `/v2.0/floatingips/${floatingIpId}/port_forwardings`, {
      port_forwarding: {
        protocol: 'tcp',
        external_port: 2222,
        internal_port: 22,
        internal_port_id: port.id,
        internal_ip_address: port.fixed_ips[0]?.ip_address,
      },
    });
  }

  createPort(fields: Fields = {}): Promise<Port> {
    return this.ports.create({ network_id: this.placement.networkId, ...fields });
  }

  /** Returns as soon as the cloud has accepted it, in PENDING_CREATE. */
  requestLoadBalancer(fields: Fields = {}): Promise<LoadBalancer> {
    const vip = 'vip_port_id' in fields ? {} : { vip_subnet_id: this.placement.subnetId };
    return this.loadBalancers.create({ ...vip, ...fields });
  }

  async createLoadBalancer(fields: Fields = {}): Promise<LoadBalancer> {
    const { id } = await this.requestLoadBalancer(fields);
    await this.settled(id);
    return this.loadBalancers.get(id);
  }

  /** A TCP listener with a pool, and in the pool a member and a monitor. */
  async addListener(loadBalancerId: string, port: number, fields: Fields = {}): Promise<Listener> {
    const step = async <Item extends Resource>(creation: Promise<Item>) => {
      const { id } = await creation;
      await this.settled(loadBalancerId);
      return id;
    };
    const protocol = 'TCP';
    const listener = await step(
      this.listeners.create({ loadbalancer_id: loadBalancerId, protocol, protocol_port: port, ...fields }),
    );
    const pool = await step(
      this.pools.create({ listener_id: listener, protocol, lb_algorithm: 'ROUND_ROBIN' }),
    );
    await step(this.members(pool).create({ address: '10.0.0.9', protocol_port: 30000 }));
    await step(this.monitors.create({ pool_id: pool, type: protocol, delay: 5, timeout: 3, max_retries: 1 }));
    return this.listeners.get(listener);
  }

  /** Deletes it with its children. Resolves with what is left: nothing, or the load balancer in ERROR. */
  async deleteLoadBalancer(id: string): Promise<LoadBalancer | undefined> {
    if (!(await this.settled(id))) return undefined;
    const cascade = await this.hasOctavia();
    if (!cascade) await this.deleteChildren(id);
    await this.loadBalancers.delete(id, { cascade });
    return this.settled(id);
  }

  /** Waits out PENDING_*. Resolves with the load balancer, or with nothing if it has gone. */
  async settled(id: string): Promise<LoadBalancer | undefined> {
    const { loadBalancer } = await eventually(
      async () => {
        const loadBalancer = await this.loadBalancers.find(id);
        return !loadBalancer?.provisioning_status.startsWith('PENDING') && { loadBalancer };
      },
      { timeout: PENDING_TIMEOUT_MS, interval: 25, what: `load balancer ${id} to leave PENDING_*` },
    );
    return loadBalancer;
  }

  private async deleteChildren(id: string): Promise<void> {
    const isChild = (item: Pick<Listener, 'loadbalancers'>) => item.loadbalancers.some((lb) => lb.id === id);
    const pools = (await this.pools.list()).filter(isChild);
    const listeners = (await this.listeners.list()).filter(isChild);
    const steps = [
      [this.monitors, pools.flatMap((pool) => pool.healthmonitor_id ?? [])],
      [this.pools, pools.map((pool) => pool.id)],
      [this.listeners, listeners.map((listener) => listener.id)],
    ] as const;
    for (const [collection, childIds] of steps) {
      for (const childId of childIds) {
        await collection.delete(childId);
        await this.settled(id);
      }
    }
  }
}
