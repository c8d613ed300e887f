import type { KubeClient } from '../kube/client.js';
import { NODES } from '../kube/nodes.js';
import { tagList, type Clients, type Tags } from './clients.js';
import { REGION } from './layer/index.js';

export interface Vpc {
  id: string;
  subnets: { id: string; zone: string; cidr: string }[];
}

export interface Instance {
  id: string;
  /** Its private DNS name, which is its Node's name. */
  name: string;
  address: string;
  zone: string;
}

export interface AwsCluster {
  name: string;
  vpc: Vpc;
  /** The ID of the security group that all its instances have. */
  nodeGroup: string;
  instances: Instance[];
}

export const clusterTag = (name: string): Tags => ({ [`kubernetes.io/cluster/${name}`]: 'owned' });

/** Its subnets are public, and open to every cluster's load balancers of either scheme. */
export async function createVpc({ ec2 }: Clients, zones: number): Promise<Vpc> {
  const VpcId = (await ec2.createVpc({ CidrBlock: '10.0.0.0/16' })).Vpc!.VpcId!;
  const Tags = tagList({ 'kubernetes.io/role/elb': '1', 'kubernetes.io/role/internal-elb': '1' });
  const subnets = [];
  for (let index = 0; index < zones; index++) {
    const [zone, cidr] = [REGION + 'abc'[index], `10.0.${index}.0/24`];
    const { Subnet } = await ec2.createSubnet({
      VpcId,
      CidrBlock: cidr,
      AvailabilityZone: zone,
      TagSpecifications: [{ ResourceType: 'subnet', Tags }],
    });
    subnets.push({ id: Subnet!.SubnetId!, zone, cidr });
  }
  const { InternetGateway } = await ec2.createInternetGateway({});
  const { RouteTables } = await ec2.describeRouteTables({ Filters: [{ Name: 'vpc-id', Values: [VpcId] }] });
  await ec2.createRoute({
    RouteTableId: RouteTables![0].RouteTableId,
    DestinationCidrBlock: '0.0.0.0/0',
    GatewayId: InternetGateway!.InternetGatewayId,
  });
  return { id: VpcId, subnets };
}

export async function createGroup(
  { ec2 }: Clients,
  vpc: Vpc,
  name: string,
  tags: Tags = {},
  description = name,
) {
  const Tags = tagList(tags);
  const { GroupId } = await ec2.createSecurityGroup({
    VpcId: vpc.id,
    GroupName: name,
    Description: description,
    TagSpecifications: Tags.length > 0 ? [{ ResourceType: 'security-group', Tags }] : undefined,
  });
  return GroupId!;
}

/** Adds an instance to the cluster. `registerNodes` gives it its Node. */
export async function addInstance({ ec2 }: Clients, cluster: AwsCluster, groups = [cluster.nodeGroup]) {
  const { name, vpc, instances } = cluster;
  const subnet = vpc.subnets[instances.length % vpc.subnets.length];
  const { Instances } = await ec2.runInstances({
    ImageId: 'ami-12345678',
    MinCount: 1,
    MaxCount: 1,
    SubnetId: subnet.id,
    SecurityGroupIds: groups,
    TagSpecifications: [
      { ResourceType: 'instance', Tags: tagList({ ...clusterTag(name), 'eks:cluster-name': name }) },
    ],
  });
  const [{ InstanceId, PrivateDnsName, PrivateIpAddress }] = Instances!;
  const instance = { id: InstanceId!, name: PrivateDnsName!, address: PrivateIpAddress!, zone: subnet.zone };
  instances.push(instance);
  return instance;
}

/** With the security group that EKS makes for a cluster, which admits its own members. */
export async function createCluster(
  clients: Clients,
  name: string,
  vpc: Vpc,
  nodes: number,
): Promise<AwsCluster> {
  const groupName = `eks-cluster-sg-${name}-1`;
  const tags = { ...clusterTag(name), 'aws:eks:cluster-name': name, Name: groupName };
  const nodeGroup = await createGroup(clients, vpc, groupName, tags, 'EKS created security group');
  await clients.ec2.authorizeSecurityGroupIngress({
    GroupId: nodeGroup,
    IpPermissions: [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: nodeGroup }] }],
  });
  const cluster = { name, vpc, nodeGroup, instances: [] };
  for (let count = 0; count < nodes; count++) await addInstance(clients, cluster);
  return cluster;
}

/** Leaves the control plane with exactly one Node for each of the cluster's instances. Nothing runs on them. */
export async function registerNodes(api: KubeClient, { instances }: AwsCluster): Promise<void> {
  const providerId = ({ zone, id }: Instance) => `aws:///${zone}/${id}`;
  const missing = new Map(instances.map((each) => [providerId(each), each]));
  for (const { metadata, spec } of await api.list(NODES))
    if (!missing.delete((spec as { providerID: string }).providerID))
      await api.delete(`${NODES}/${metadata.name}`);
  for (const [providerID, { name, zone, address }] of missing)
    await api.create(NODES, {
      metadata: { name, labels: { 'topology.kubernetes.io/zone': zone } },
      spec: { providerID },
      status: {
        addresses: [{ type: 'InternalIP', address }],
        conditions: [{ type: 'Ready', status: 'True' }],
      },
    });
}
