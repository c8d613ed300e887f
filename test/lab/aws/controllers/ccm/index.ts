import {
  hasFinalizer,
  keyOf,
  needsCleanup,
  needsSync,
  wantsLoadBalancer,
} from '../../../occm/stand-in/service.js';
import { ApiError } from '../../../kube/client.js';
import type { Running, Settings } from '../options.js';
import { setting, type Service } from '../service.js';
import { StandIn } from '../stand-in.js';
import { Classic } from './classic.js';
import { Network } from './network.js';

const isNlb = (service: Service) => setting(service, 'type') === 'nlb';
const isDeclined = (service: Service) => ['nlb-ip', 'external'].includes(setting(service, 'type') ?? '');

/** Plays cloud-provider-aws in this process, over HTTP alone. Its one worker serves every Service in turn. */
export async function startCcmStandIn(settings: Settings): Promise<Running> {
  const standIn = new StandIn(settings);
  const { cluster, account } = standIn;
  /** Each Service as of its last pass. It does not survive a restart. */
  const lastSynced = new Map<string, Service>();

  const balancerOf = (service: Service) =>
    isDeclined(service) ? undefined : new (isNlb(service) ? Network : Classic)(account, service);

  async function ensure(service: Service): Promise<void> {
    if (!hasFinalizer(service)) await cluster.addFinalizer(service);
    const balancer = balancerOf(service);
    if (!balancer) return;
    const shown = service.status.loadBalancer?.ingress?.[0]?.hostname;
    if (shown && shown.endsWith('.elb.amazonaws.com') === isNlb(service))
      throw new Error('the kind of load balancer cannot be changed');
    const hostname = await balancer.ensure(await account.instancesOf(cluster.nodes.items.values()));
    if (hostname !== shown) await cluster.setIngress(service, [{ hostname }]);
  }

  async function cleanUp(service: Service): Promise<void> {
    await balancerOf(service)?.delete();
    if (hasFinalizer(service)) await cluster.removeFinalizer(service);
    if (service.status.loadBalancer?.ingress)
      await cluster.setIngress(service, undefined).catch((error) => {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
      });
  }

  const queue = standIn.queue(1, async (key) => {
    const service = cluster.services.items.get(key);
    const previous = lastSynced.get(key);
    // A Service that went without its finalizer is noticed only if its key comes up for another reason.
    if (previous && previous.metadata.uid !== service?.metadata.uid) {
      if (wantsLoadBalancer(previous)) await balancerOf(previous)?.delete();
      lastSynced.delete(key);
    }
    if (!service) return;
    lastSynced.set(key, service);
    if (wantsLoadBalancer(service) && !needsCleanup(service)) await ensure(service);
    else await cleanUp(service).then(() => lastSynced.delete(key));
    standIn.noteSynced(service);
  });

  // A change of Nodes updates the load balancers that exist, and makes none.
  const nodeQueue = standIn.queue(1, async (key) => {
    const service = cluster.services.items.get(key);
    if (!service || !wantsLoadBalancer(service) || needsCleanup(service)) return;
    if (await balancerOf(service)?.find()) queue.add(key);
  });
  await cluster.nodes.start((old, current) => {
    if (!old || !current) for (const key of lastSynced.keys()) nodeQueue.add(key);
  });
  await cluster.services.start((old, current) => {
    if (current && needsSync(old, current)) queue.add(keyOf(current));
    else if (current) standIn.noteIgnored(old, current);
  });
  return standIn;
}
