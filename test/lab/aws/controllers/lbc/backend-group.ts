import { keyOf } from '../../../occm/stand-in/service.js';
import { alphanumeric, digest, LBC_FINALIZER, type Service } from '../service.js';
import type { StandIn } from '../stand-in.js';

const DESCRIPTION = '[k8s] Shared Backend SecurityGroup for LoadBalancer';

/** The group that all of a cluster's load balancers share. It is looked up once, and deleted only if it has been. */
export class BackendGroup {
  private id?: Promise<string>;
  private readonly users = new Set<string>();

  constructor(private readonly standIn: StandIn) {}

  take(service: Service): Promise<string> {
    this.users.add(keyOf(service));
    return (this.id ??= this.findOrCreate().catch((error) => {
      this.id = undefined;
      throw error;
    }));
  }

  async release(service: Service): Promise<void> {
    const { account, cluster } = this.standIn;
    this.users.delete(keyOf(service));
    const mayNeedIt = ([key, { metadata }]: [string, Service]) =>
      key !== keyOf(service) && metadata.finalizers?.includes(LBC_FINALIZER);
    if (!this.id || this.users.size > 0 || [...cluster.services.items].some(mayNeedIt)) return;
    await account.deleteGroup(await this.id);
    this.id = undefined;
  }

  private async findOrCreate(): Promise<string> {
    const { account } = this.standIn;
    const { clusterName } = account.settings;
    const tags = { 'elbv2.k8s.aws/cluster': clusterName, 'elbv2.k8s.aws/resource': 'backend-sg' };
    const found = (await account.groups()).find((group) =>
      Object.entries(tags).every(([key, value]) => group.tags[key] === value),
    );
    const name = `k8s-traffic-${alphanumeric(clusterName)}-${digest('sha256', clusterName)}`;
    return (found ?? (await account.createGroup(name, DESCRIPTION, tags))).id;
  }
}
