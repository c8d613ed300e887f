/** What cloud-provider-gcp does in the cloud for one Service, its leaks included. */
import { annotation, keyOf, type Service } from '../occm/stand-in/service.js';
import { ignoring, type ComputeClient } from './client.js';
import { LINK_BASE } from './model.js';
import { PROJECT, REGION } from './simulator.js';

export const REGIONAL = `projects/${PROJECT}/regions/${REGION}`;
export const GLOBAL = `projects/${PROJECT}/global`;

export const INTERNAL = { 'networking.gke.io/load-balancer-type': 'Internal' };
export const SHARED_BACKEND = { 'alpha.cloud.google.com/load-balancer-backend-share': 'true' };

const has = (service: Service, wanted: Record<string, string>) =>
  Object.entries(wanted).every(([key, value]) => annotation(service, key) === value);

export const isInternal = (service: Service) => has(service, INTERNAL);

export const balancerName = ({ metadata }: Pick<Service, 'metadata'>) =>
  `a${metadata.uid.replaceAll('-', '')}`.slice(0, 32);

export const instanceLink = (name: string) =>
  `${LINK_BASE}projects/${PROJECT}/zones/${REGION}-a/instances/${name}`;

const naming = (name: string) => JSON.stringify({ 'kubernetes.io/service-name': name });

const ignoreInUse = ignoring(({ status, message }) => status === 400 && message.includes('being used by'));

/** Every name is worked out afresh from the cluster ID of the moment, in deletion as in creation. */
export class Balancer {
  private readonly name: string;
  private readonly description: string;
  private readonly isLocal: boolean;
  private readonly check: { collection: string; name: string; description: string; firewall: string };
  private readonly backend: { collection: string; name: string; description: string };

  constructor(
    private readonly compute: ComputeClient,
    private readonly service: Service,
    private readonly clusterId: string,
    private readonly networkProject: string,
  ) {
    this.name = balancerName(service);
    this.isLocal = service.spec.externalTrafficPolicy === 'Local';
    const name = this.isLocal ? this.name : `k8s-${clusterId}-node`;
    const description = (this.description = naming(keyOf(service)));
    if (isInternal(service)) {
      const collection = `${REGIONAL}/backendServices`;
      this.check = {
        collection: `${GLOBAL}/healthChecks`,
        name,
        description: this.isLocal ? description : '',
        firewall: `${name}-hc`,
      };
      this.backend =
        has(service, SHARED_BACKEND) && !this.isLocal
          ? { collection, name: `k8s-${clusterId}-internal-tcp-nmv1-0123456789abcdef`, description: '' }
          : { collection, name: this.name, description };
    } else {
      const firewall = `${this.isLocal ? 'k8s-' : ''}${name}-http-hc`;
      this.check = { collection: `${GLOBAL}/httpHealthChecks`, name, description: naming(name), firewall };
      this.backend = { collection: `${REGIONAL}/targetPools`, name: this.name, description };
    }
  }

  async exists(): Promise<boolean> {
    return (await this.compute.find(this.rule)) !== undefined;
  }

  /** An existing pool keeps the check and the instances that it was made with. */
  async ensure(instances: string[]): Promise<string> {
    const { compute, service, name, description } = this;
    const [rule, leftOver] = [await compute.find(this.rule), await compute.find(this.address)];
    const addressType = isInternal(service) ? 'INTERNAL' : undefined;
    const held = { name, description, addressType, address: rule?.IPAddress };
    const ip =
      service.spec.loadBalancerIP ?? String((await compute.ensure(`${REGIONAL}/addresses`, held)).address);
    try {
      await (isInternal(service) ? this.ensureInternal(ip) : this.ensureExternal(ip, instances));
    } catch (error) {
      // An external address that an earlier attempt has left is kept for the next one.
      if (isInternal(service) || !leftOver) await compute.remove(this.address);
      throw error;
    }
    await compute.remove(this.address);
    return ip;
  }

  /** The firewall rules come first. */
  private async ensureExternal(ip: string, instances: string[]): Promise<void> {
    const { compute, name, description, check, backend } = this;
    const forService = this.describeFirewall(ip);
    const forCluster = JSON.stringify({ 'kubernetes.io/cluster-id': this.clusterId });
    await compute.ensure(this.firewalls, { name: `k8s-fw-${name}`, description: forService });
    // Once the pool exists, it takes any check for the cluster's. So a Local Service gets that rule too, with no check.
    const isOwnCheck = this.isLocal && !(await compute.find(`${backend.collection}/${name}`));
    await compute.ensure(
      this.firewalls,
      isOwnCheck
        ? { name: check.firewall, description: forService }
        : { name: `k8s-${this.clusterId}-node-http-hc`, description: forCluster },
    );
    const target = await this.ensureBackend({ instances: instances.map(instanceLink) });
    await compute.ensure(`${REGIONAL}/forwardingRules`, { name, description, IPAddress: ip, target });
  }

  /** The firewall rules come last. */
  private async ensureInternal(ip: string): Promise<void> {
    const { compute, name, description, check } = this;
    const group = await compute.ensure(this.groups, { name: this.groupName });
    const backendService = await this.ensureBackend({ backends: [{ group: group.selfLink }] });
    const rule = { name, description, IPAddress: ip, backendService, loadBalancingScheme: 'INTERNAL' };
    await compute.ensure(`${REGIONAL}/forwardingRules`, rule);
    await compute.ensure(this.firewalls, { name: `k8s-fw-${name}`, description: this.describeFirewall(ip) });
    await compute.ensure(this.firewalls, { name: check.firewall, description: '' });
  }

  private async ensureBackend(members: object): Promise<string> {
    const { compute, check, backend } = this;
    const probe = await compute.ensure(check.collection, {
      name: check.name,
      description: check.description,
    });
    const { name, description } = backend;
    const fields = { name, description, healthChecks: [probe.selfLink], ...members };
    return (await compute.ensure(backend.collection, fields)).selfLink;
  }

  /** A pool that is in use fails the teardown. A backend service or a check is skipped, and a check keeps its firewall rule. */
  async ensureDeleted(): Promise<void> {
    const { compute, name, check, backend } = this;
    const internal = isInternal(this.service);
    await this.removeFirewall(`k8s-fw-${name}`);
    await compute.remove(this.address);
    await compute.remove(this.rule);
    await compute.remove(`${backend.collection}/${backend.name}`).catch(internal ? ignoreInUse : undefined);
    const checkPath = `${check.collection}/${check.name}`;
    // The firewall rule of an external Service's own check leaks if that check is not found.
    if (!internal && this.isLocal && !(await compute.find(checkPath))) return;
    await compute.remove(checkPath).then(() => this.removeFirewall(check.firewall), ignoreInUse);
    if (internal) await compute.remove(`${this.groups}/${this.groupName}`).catch(ignoreInUse);
  }

  private describeFirewall(ip: string): string {
    return `${this.description.slice(0, -1)}, "kubernetes.io/service-ip":"${ip}"}`;
  }

  /** On a Shared VPC, a refusal only raises an Event. */
  private removeFirewall(name: string): Promise<void> {
    const isRefusedByHost = ({ status }: { status: number }) =>
      status === 403 && this.networkProject !== PROJECT;
    return this.compute.remove(`${this.firewalls}/${name}`).catch(ignoring(isRefusedByHost));
  }

  private get rule() {
    return `${REGIONAL}/forwardingRules/${this.name}`;
  }
  private get address() {
    return `${REGIONAL}/addresses/${this.name}`;
  }
  private get firewalls() {
    return `projects/${this.networkProject}/global/firewalls`;
  }
  private get groups() {
    return `projects/${PROJECT}/zones/${REGION}-a/instanceGroups`;
  }
  private get groupName() {
    return `k8s-ig--${this.clusterId}`;
  }
}
