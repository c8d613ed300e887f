/** An Ingress's, a Gateway's and EKS Auto Mode's resources have the names and descriptions of a Service's. */
import type { Service } from '../world.js';
import type { LoadBalancerController } from './load-balancer-controller.js';
import {
  afterUid,
  balancerName,
  BINDING_RULE,
  frontGroupName,
  hashed,
  LBC_CLUSTER_TAG,
  MANAGED,
  providerTags,
  stackTags,
} from './names.js';
import { BALANCER, GROUP, RULE, TARGETS, type Vpc } from './vpc.js';

export const OWNERS = ['Ingress', 'Gateway', 'Auto Mode'] as const;
export const FORGERIES = ['provider', 'stack'] as const;

/** With `forges`, its author also gives it the tags and the name that this controller would give the Service's. */
export function makeLookalike(
  vpc: Vpc,
  controller: LoadBalancerController,
  {
    owner,
    service,
    forges,
  }: { owner: (typeof OWNERS)[number]; service: Service; forges?: (typeof FORGERIES)[number] },
) {
  const { name: cluster, nodes } = vpc.home;
  const stack = `shop/${service.name}`;
  const labels = (role: string) => ({
    ...(forges === 'provider' && providerTags(cluster, service.name)),
    ...(forges === 'stack' && stackTags(cluster, service.name, role)),
    ...{
      Ingress: { [LBC_CLUSTER_TAG]: cluster, 'ingress.k8s.aws/stack': stack },
      Gateway: { [LBC_CLUSTER_TAG]: cluster, 'gateway.k8s.aws.nlb/stack': stack },
      'Auto Mode': { 'eks:eks-cluster-name': cluster, 'service.eks.amazonaws.com/stack': stack },
    }[owner],
  });
  const own = owner === 'Auto Mode' ? service : { ...service, uid: vpc.newId() };
  const name = forges === 'provider' ? afterUid(service) : balancerName(cluster, forges ? service : own);
  if (vpc.named(BALANCER, name) ?? vpc.named(GROUP, frontGroupName(cluster, own))) return;

  const front = vpc.add({
    kind: GROUP,
    name: frontGroupName(cluster, own),
    description: MANAGED,
    labels: labels('ManagedLBSecurityGroup'),
  });
  const isShared = owner !== 'Auto Mode' && vpc.setting.admits === 'backend group';
  const uses = [front.id, ...(isShared ? [vpc.ensure(controller.backendGroup).id] : [])];
  const type = owner === 'Ingress' ? 'application' : undefined;
  const balancer = vpc.add({ kind: BALANCER, name, type, uses, labels: labels('LoadBalancer') });
  vpc.add({
    ...{ kind: TARGETS, parent: balancer.id, type: 'ip', port: 8080, labels: labels(`${stack}:80`) },
    name: hashed(service.name, 'sha256', cluster, own.uid, 8080, 80, 'ip', 'TCP', 'TCP', 10),
    targets: nodes.map(({ address }) => address),
  });
  const rule = vpc.ensure({
    ...{ kind: RULE, parent: vpc.nodeGroupOf(vpc.home).id, protocol: 'tcp', port: 8080 },
    ...{ description: BINDING_RULE, uses: uses.slice(-1), sharedIn: isShared ? vpc.home : undefined },
  });
  controller.bind({ name: balancer.id }, rule);
}
