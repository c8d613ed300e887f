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
    const description = naming(keyOf(service));
    if (isInternal(service)) {
      const collection = `${REGIONAL}/backendServices`;
      this.check = {
        collection: `${GLOBAL}/healthChecks`,
        name,
        description: this.isLocal ? description : '',
        firewall: `${name}-hc`,
      };
      this.backend = has(service, SHARED_BACKEND)
        ? { collection, name: `k8s-${clusterId}-internal-tcp-nmv1-0123456789abcdef`, description: '' }
        : { collection, name: this.name, description };
    } else {
      const firewall = `${this.isLocal ? 'k8s-' : ''}${name}-http-hc`;
      this.check = { collection: `${GLOBAL}/httpHealthChecks`, name, description: naming(name), firewall };
      this.backend = { collection: `${REGIONAL}/targetPools`, name: this.name, description };
    }
  }

  async exists(): Promise<boolean> {
    return (await this.compute.find(`${REGIONAL}/forwardingRules/${this.name}`)) !== undefined;
  }

  /** The forwarding rule comes last. An existing pool keeps the check and the instances that it was made with. */
  async ensure(instances: string[]): Promise<string> {
    const { compute, service, name, check, backend } = this;
    const description = naming(keyOf(service));
    const rule = await compute.find(`${REGIONAL}/forwardingRules/${name}`);
    const held = { name, description, address: rule?.IPAddress };
    const ip =
      service.spec.loadBalancerIP ?? String((await compute.ensure(`${REGIONAL}/addresses`, held)).address);

    const forService = `${description.slice(0, -1)}, "kubernetes.io/service-ip":"${ip}"}`;
    const forCluster = JSON.stringify({ 'kubernetes.io/cluster-id': this.clusterId });
    const forCheck = isInternal(service) ? '' : this.isLocal ? forService : forCluster;
    await compute.ensure(this.firewalls, { name: `k8s-fw-${name}`, description: forService });
    await compute.ensure(this.firewalls, { name: check.firewall, description: forCheck });
    const probe = await compute.ensure(check.collection, {
      name: check.name,
      description: check.description,
    });
    const group = isInternal(service) && (await compute.ensure(this.groups, { name: this.groupName }));
    const { selfLink } = await compute.ensure(backend.collection, {
      name: backend.name,
      description: backend.description,
      healthChecks: [probe.selfLink],
      ...(group ? { backends: [{ group: group.selfLink }] } : { instances: instances.map(instanceLink) }),
    });
    const target = group
      ? { backendService: selfLink, loadBalancingScheme: 'INTERNAL' }
      : { target: selfLink };
    await compute.ensure(`${REGIONAL}/forwardingRules`, { name, description, IPAddress: ip, ...target });
    await compute.remove(`${REGIONAL}/addresses/${name}`);
    return ip;
  }

  /** A check that is in use keeps its firewall rule. One that is not found does not. */
  async ensureDeleted(): Promise<void> {
    const { compute, name, check, backend } = this;
    await this.removeFirewall(`k8s-fw-${name}`);
    await compute.remove(`${REGIONAL}/addresses/${name}`);
    await compute.remove(`${REGIONAL}/forwardingRules/${name}`);
    await compute.remove(`${backend.collection}/${backend.name}`).catch(ignoreInUse);
    await compute
      .remove(`${check.collection}/${check.name}`)
      .then(() => this.removeFirewall(check.firewall), ignoreInUse);
    if (isInternal(this.service)) await compute.remove(`${this.groups}/${this.groupName}`).catch(ignoreInUse);
  }

  /** On a Shared VPC, a refusal only raises an Event. */
  private removeFirewall(name: string): Promise<void> {
    const isRefusedByHost = ({ status }: { status: number }) =>
      status === 403 && this.networkProject !== PROJECT;
    return this.compute.remove(`${this.firewalls}/${name}`).catch(ignoring(isRefusedByHost));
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
