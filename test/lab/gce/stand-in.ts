import { isDeepStrictEqual } from 'node:util';
import type { KubeClient, KubeObject } from '../kube/client.js';
import { NODES } from '../kube/nodes.js';
import { CLEANUP_FINALIZER, type Controller } from '../occm/controller.js';
import { connect } from '../occm/kubeconfig.js';
import { Cluster } from '../occm/stand-in/cluster.js';
import { keyOf, needsCleanup, needsSync, wantsLoadBalancer, type Service } from '../occm/stand-in/service.js';
import { WorkQueue } from '../occm/stand-in/work-queue.js';
import { ComputeClient } from './client.js';
import { Balancer, isInternal } from './provider.js';
import { PROJECT, ZONE, type ComputeSimulator } from './simulator.js';

export const INGRESS_UID = '/api/v1/namespaces/kube-system/configmaps/ingress-uid';

/** Its name in the simulator's logs. */
export const CONTROLLER = 'the controller';

export interface GceControllerOptions {
  kubeconfig: string;
  simulator: ComputeSimulator;
  networkProject?: string;
  /** Default true. Older releases add none, and take a missing forwarding rule to mean that all is gone. */
  ownFinalizers?: boolean;
}

export interface GceController extends Controller {
  /** Any new annotation sets off another sync, which would undo whatever a story does next. */
  hasSynced(service: KubeObject): boolean;
  logs?(): string;
}

/** Leaves the cluster with one Node, which runs on the instance of its name. */
export async function setGceNode(api: KubeClient, name = 'instance-1'): Promise<void> {
  for (const { metadata } of await api.list(NODES)) await api.delete(`${NODES}/${metadata.name}`);
  await api.create(NODES, {
    metadata: { name, labels: { 'topology.kubernetes.io/zone': ZONE } },
    spec: { providerID: `gce://${PROJECT}/${ZONE}/${name}` },
  });
}

/** Plays cloud-provider-gcp in this process, over HTTP alone. The ConfigMap ingress-uid must exist. */
export async function startStandIn(options: GceControllerOptions): Promise<GceController> {
  const { simulator, networkProject = PROJECT, ownFinalizers = true } = options;
  const life = new AbortController();
  const api = connect(options.kubeconfig);
  const cluster = new Cluster(api, life.signal);
  const compute = new ComputeClient(simulator.endpoint, simulator.tokenFor(CONTROLLER), life.signal);

  const patchMetadata = ({ metadata: { namespace, name } }: Service, metadata: object) => {
    life.signal.throwIfAborted();
    return api.patch(`/api/v1/namespaces/${namespace}/services/${name}/status`, { metadata }, 'strategic');
  };

  async function sync(service: Service) {
    const { data } = await api.get<KubeObject & { data: Record<string, string> }>(INGRESS_UID);
    const balancer = new Balancer(compute, service, data['provider-uid'] ?? data.uid, networkProject);
    const own = `gke.networking.io/l4-${isInternal(service) ? 'ilb' : 'netlb'}-v1`;
    if (needsCleanup(service)) {
      if (service.metadata.finalizers?.includes(own) || (await balancer.exists()))
        await balancer.ensureDeleted();
      await cluster.setIngress(service, undefined);
      await patchMetadata(service, { '$deleteFromPrimitiveList/finalizers': [own, CLEANUP_FINALIZER] });
    } else if (wantsLoadBalancer(service) && !service.metadata.deletionTimestamp) {
      await patchMetadata(service, { finalizers: [CLEANUP_FINALIZER, ...(ownFinalizers ? [own] : [])] });
      const instances = (await api.list(NODES)).map(({ metadata }) => metadata.name);
      await cluster.setIngress(service, [{ ip: await balancer.ensure(instances) }]);
    }
  }

  const synced = new Map<string, Service>();
  const queue = new WorkQueue(1, life.signal, async (key) => {
    const service = cluster.services.items.get(key);
    if (!service) return;
    await sync(service);
    synced.set(service.metadata.uid, service);
  });
  await cluster.services.start((old, current) => {
    if (current && needsSync(old, current)) queue.add(keyOf(current));
  });
  const kill = async () => life.abort();
  const hasSynced = ({ metadata: { uid, annotations } }: KubeObject) =>
    synced.has(uid) && isDeepStrictEqual(synced.get(uid)?.metadata.annotations, annotations);
  return { stop: kill, kill, hasSynced };
}
