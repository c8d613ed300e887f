import { isDeepStrictEqual } from 'node:util';
import { CloudApi } from '../../openstack/api.js';
import { usesRealCloud } from '../../openstack/index.js';
import { authRequest } from '../../openstack/logins.js';
import { Session } from '../../openstack/session.js';
import type { Controller, ControllerOptions } from '../controller.js';
import { connect } from '../kubeconfig.js';
import { ensureNode } from '../node.js';
import { Cluster } from './cluster.js';
import { namesFor } from './names.js';
import { backendOf } from './nodes.js';
import { providerV116 } from './provider-v1.16.js';
import { providerV134 } from './provider-v1.34.js';
import type { Settings } from './provider.js';
import { ServiceController } from './service-controller.js';
import { keyOf, needsSync } from './service.js';
import { WorkQueue } from './work-queue.js';

export interface StandInOptions extends ControllerOptions {
  /** Behaves as this old release instead of v1.34. */
  release?: 'v1.16';
  /** How long it waits for a load balancer to go before it gives up. The real one waits about 32 s. */
  deleteWaitMs?: number;
}

/** Long enough that only a delete which a test holds runs into it. */
const DELETE_WAIT_MS = usesRealCloud ? 10_000 : 2_000;

/** In the queue, where every Service's key has a slash. */
const ALL_NODES = 'nodes';

/** Plays openstack-cloud-controller-manager in this process, its leaks included, over HTTP alone. */
export async function startStandIn(options: StandInOptions): Promise<Controller> {
  const { clusterName, workers = 1, manageSecurityGroups = false, deleteWaitMs = DELETE_WAIT_MS } = options;
  const { authUrl, region, publicNetworkId, accounts } = options.gateway.site;
  const tenant = accounts[options.account ?? 'demo'];
  const settings: Settings = {
    clusterName,
    subnetId: tenant.subnetId,
    publicNetworkId,
    manageSecurityGroups,
    deleteWaitMs,
  };

  // Every call to the cloud or the cluster checks this signal first, so no error path runs on after a kill.
  const life = new AbortController();
  const { signal } = life;
  const auth = authRequest(tenant, 'application-credential');
  const cloud = new CloudApi(new Session({ authUrl, region, auth, signal }));
  await ensureNode(options.kubeconfig);
  const cluster = new Cluster(connect(options.kubeconfig), signal);

  const provider = options.release === 'v1.16' ? providerV116 : providerV134;
  const controller = new ServiceController(cluster, provider, (service) => ({
    ...settings,
    cloud,
    signal,
    service,
    nodes: [...cluster.nodes.items.values()].flatMap((node) => backendOf(node) ?? []),
    names: namesFor(service, clusterName),
    annotations: {},
  }));
  const queue = new WorkQueue(workers, signal, (key) =>
    key === ALL_NODES ? controller.syncNodes() : controller.sync(key),
  );
  await cluster.nodes.start((old, current) => {
    if (!isDeepStrictEqual(backendOf(old), backendOf(current))) queue.add(ALL_NODES);
  });
  // A deletion sets off nothing: upstream relies on its finalizer alone.
  await cluster.services.start((old, current) => {
    if (current && needsSync(old, current)) queue.add(keyOf(current));
  });

  const kill = async () => life.abort();
  return { stop: kill, kill };
}
