/** What the Load Balancer Controller makes for other things than Services, and what EKS Auto Mode makes. */
import type { Tags } from '../../../lab/aws/index.js';
import type { AwsStage } from './stage.js';

const MANAGED_GROUP = '[k8s] Managed SecurityGroup for LoadBalancer';

const OWNERS = {
  ingress: { prefix: 'ingress.k8s.aws', cluster: 'elbv2.k8s.aws/cluster', type: 'application', hash: 'a' },
  gateway: { prefix: 'gateway.k8s.aws.nlb', cluster: 'elbv2.k8s.aws/cluster', type: 'network', hash: 'b' },
  autoMode: {
    prefix: 'service.eks.amazonaws.com',
    cluster: 'eks:eks-cluster-name',
    type: 'network',
    hash: 'c',
  },
} as const;

/** A load balancer with its group and target group, for an object named `web`. All of it must survive. */
export async function stackOf(
  stage: AwsStage,
  owner: keyof typeof OWNERS,
  { tags = {}, alsoIn = [] }: { tags?: Tags; alsoIn?: { id: string }[] } = {},
) {
  const { person, team, cluster, judge } = stage;
  const { prefix, type, hash, cluster: clusterKey } = OWNERS[owner];
  const name = `k8s-${team.namespace.replace('-', '')}-web-${hash.repeat(10)}`;
  const tagsFor = (resource: string) => ({
    ...tags,
    [clusterKey]: cluster.name,
    [`${prefix}/stack`]: `${team.namespace}/web`,
    [`${prefix}/resource`]: resource,
  });
  const group = await person.createGroup(name, tagsFor('ManagedLBSecurityGroup'), MANAGED_GROUP);
  const targetGroup = await person.createTargetGroup(name, tagsFor(`${team.namespace}/web:8443`));
  const balancer = await person.createBalancer(name, type, [group, ...alsoIn], tagsFor('LoadBalancer'));
  if (type === 'network') await person.forward(balancer, targetGroup);
  await judge.want(group, targetGroup, balancer);
  return balancer;
}
