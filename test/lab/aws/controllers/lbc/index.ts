import { isDeepStrictEqual } from 'node:util';
import { keyOf } from '../../../occm/stand-in/service.js';
import type { Running, Settings } from '../options.js';
import { LBC_CLASS, LBC_FINALIZER, mapSetting, setting, type Service } from '../service.js';
import { StandIn } from '../stand-in.js';
import { BackendGroup } from './backend-group.js';
import { Bindings } from './bindings.js';
import { Stack, targetTypeOf } from './stack.js';

const WORKERS = 3;

const hasFinalizer = ({ metadata }: Service) => metadata.finalizers?.includes(LBC_FINALIZER) ?? false;

/** The Service's type plays no part. */
function isServed(service: Service): boolean {
  if (service.metadata.deletionTimestamp) return false;
  if (service.spec.loadBalancerClass) return service.spec.loadBalancerClass === LBC_CLASS;
  const type = setting(service, 'type');
  return (
    type === 'nlb-ip' ||
    (type === 'external' && ['ip', 'instance'].includes(setting(service, 'nlb-target-type') ?? ''))
  );
}

/** Plays the AWS Load Balancer Controller in this process, without its webhooks: a Service must name the class itself. */
export async function startLbcStandIn(settings: Settings): Promise<Running> {
  const standIn = new StandIn(settings);
  const { api, cluster, account, signal } = standIn;
  const bindings = new Bindings(standIn);
  const backend = new BackendGroup(standIn);

  async function patchMetadata({ metadata: { namespace, name } }: Service, metadata: object): Promise<void> {
    signal.throwIfAborted();
    await api.patch(`/api/v1/namespaces/${namespace}/services/${name}`, { metadata }, 'strategic');
  }

  const queue = standIn.queue(WORKERS, async (key) => {
    const service = cluster.services.items.get(key);
    if (!service) return;
    const stack = new Stack(account, bindings, backend, service);
    if (isServed(service)) {
      if (service.spec.type === 'ClusterIP' && targetTypeOf(service) === 'instance')
        throw new Error('unsupported service type "ClusterIP" for target type "instance"');
      if (!hasFinalizer(service)) await patchMetadata(service, { finalizers: [LBC_FINALIZER] });
      const ingress = [{ hostname: await stack.deploy() }];
      if (!isDeepStrictEqual(service.status.loadBalancer?.ingress, ingress))
        await cluster.setIngress(service, ingress);
    } else if (hasFinalizer(service)) {
      if (mapSetting(service, 'attributes')['deletion_protection.enabled'] === 'true')
        throw new Error('deletion_protection is enabled, cannot delete the service');
      await stack.tearDown();
      await cluster.setIngress(service, undefined);
      await patchMetadata(service, { '$deleteFromPrimitiveList/finalizers': [LBC_FINALIZER] });
    }
    standIn.noteSynced(service);
  });

  const intent = (service?: Service) =>
    service && [
      service.metadata.uid,
      service.metadata.annotations,
      service.metadata.deletionTimestamp,
      service.spec,
    ];
  await cluster.nodes.start(() => bindings.revisit());
  await cluster.services.start((old, current) => {
    if (isDeepStrictEqual(intent(old), intent(current))) return;
    const key = keyOf((current ?? old)!);
    bindings.revisit(key);
    if (current && (isServed(current) || hasFinalizer(current))) queue.add(key);
    else if (current) standIn.noteIgnored(old, current);
  });
  await bindings.start();
  return standIn;
}
