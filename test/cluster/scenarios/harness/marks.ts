/** The controller's marks, for stories that make a resource by hand. */
import { listenersFor } from '../../../lab/occm/index.js';
import type { Server } from '../../../lab/openstack/index.js';
import type { Stage } from './stage.js';

export const legacyName = (uid: string) => `a${uid.replaceAll('-', '')}`.slice(0, 32);

export const balancerName = ({ clusterName, team }: Stage, name: string) =>
  `kube_service_${clusterName}_${team.namespace}_${name}`.slice(0, 255);

export const addressDescription = ({ clusterName, team }: Stage, name: string) =>
  `Floating IP for Kubernetes external service ${team.namespace}/${name} from cluster ${clusterName}`.slice(
    0,
    255,
  );

/** A load balancer and an address that bear every mark of this Service. With `members`, it has a listener and a pool. */
export async function lookAlikes(stage: Stage, name: string, maker = stage.user, members?: Server[]) {
  const mark = balancerName(stage, name);
  const listeners = members && listenersFor(mark, members, maker.placement.subnetId);
  const balancer = await maker.createLoadBalancer({ name: mark, tags: [mark], listeners });
  const description = addressDescription(stage, name);
  return [balancer, await maker.createFloatingIp({ description, port_id: balancer.vip_port_id })] as const;
}
