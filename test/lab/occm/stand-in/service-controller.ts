import { isDeepStrictEqual } from 'node:util';
import { ApiError } from '../../kube/client.js';
import type { Cluster } from './cluster.js';
import type { Provider, Sync } from './provider.js';
import {
  annotation,
  hasFinalizer,
  needsCleanup,
  wantsLoadBalancer,
  type Ingress,
  type Service,
} from './service.js';

/** Kubernetes' own half of the controller, the same for every cloud: finalizer, status and Events. */
export class ServiceController {
  /** Each Service as of its last pass. It does not survive a restart. */
  private readonly lastSynced = new Map<string, Service>();

  constructor(
    private readonly cluster: Cluster,
    private readonly provider: Provider,
    private readonly syncOf: (service: Service) => Sync,
  ) {}

  async sync(key: string): Promise<void> {
    const service = structuredClone(this.cluster.services.items.get(key));
    const previous = this.lastSynced.get(key);
    // A Service that went without its finalizer is noticed only if its key comes up for another reason.
    if (previous && previous.metadata.uid !== service?.metadata.uid) {
      if (wantsLoadBalancer(previous)) await this.provider.ensureDeleted(this.syncOf(previous));
      this.lastSynced.delete(key);
    }
    if (!service) return;

    this.lastSynced.set(key, service);
    try {
      if (wantsLoadBalancer(service) && !needsCleanup(service)) return await this.ensure(service);
      await this.cleanUp(service);
      this.lastSynced.delete(key);
    } catch (error) {
      const message = `Error syncing load balancer: ${(error as Error).message}`;
      this.cluster.recordEvent(service, 'Warning', 'SyncLoadBalancerFailed', message);
      throw error;
    }
  }

  /** Points the load balancer of each live Service that has had a pass at today's Nodes. */
  async syncNodes(): Promise<void> {
    const failures: unknown[] = [];
    for (const key of [...this.lastSynced.keys()]) {
      const service = this.cluster.services.items.get(key);
      if (!service || !wantsLoadBalancer(service) || needsCleanup(service)) continue;
      await this.provider.update(this.syncOf(service)).catch((error) => failures.push(error));
    }
    if (failures.length > 0) throw new AggregateError(failures);
  }

  private async ensure(service: Service): Promise<void> {
    const { cluster } = this;
    cluster.recordEvent(service, 'Normal', 'EnsuringLoadBalancer', 'Ensuring load balancer');
    if (!hasFinalizer(service)) await cluster.addFinalizer(service);
    const sync = this.syncOf(service);
    if (sync.nodes.length === 0) throw new Error('there are no available nodes for LoadBalancer service');
    const ingress = await this.provider.ensure(sync).finally(() => this.annotate(service, sync.annotations));
    cluster.recordEvent(service, 'Normal', 'EnsuredLoadBalancer', 'Ensured load balancer');
    await this.setIngress(service, [ingress]);
  }

  private async cleanUp(service: Service): Promise<void> {
    const { cluster, provider } = this;
    if (await provider.exists(this.syncOf(service))) {
      cluster.recordEvent(service, 'Normal', 'DeletingLoadBalancer', 'Deleting load balancer');
      await provider.ensureDeleted(this.syncOf(service));
    }
    if (hasFinalizer(service)) await cluster.removeFinalizer(service);
    cluster.recordEvent(service, 'Normal', 'DeletedLoadBalancer', 'Deleted load balancer');
    await this.setIngress(service, undefined);
  }

  private async annotate(service: Service, wanted: Record<string, string>): Promise<void> {
    if (Object.entries(wanted).every(([key, value]) => annotation(service, key) === value)) return;
    service.metadata.annotations = { ...service.metadata.annotations, ...wanted };
    await this.cluster.annotate(service, wanted);
  }

  private async setIngress(service: Service, ingress: Ingress[] | undefined): Promise<void> {
    if (isDeepStrictEqual(service.status.loadBalancer?.ingress, ingress)) return;
    try {
      await this.cluster.setIngress(service, ingress);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    }
  }
}
