import type { Report } from '../../../src/sweep/report.js';
import { NODE, server, type LabCloud } from '../../lab/openstack/index.js';
import type { LoadBalancerRecord, Service } from '../scenarios/harness/cluster.js';

/** The one Node of the cluster that has taken a load balancer over. */
export const GREEN_NODE = server(2);

export async function rowsOf(cloud: LabCloud) {
  const [user, inventory] = [cloud.as(), await cloud.inventory()];
  const members = inventory.pools.map(async ({ id }) => [id, await user.members(id).list()] as const);
  return {
    ...inventory,
    members: Object.fromEntries(await Promise.all(members)),
    nodePorts: [await cloud.nodePort(NODE), await cloud.nodePort(GREEN_NODE)],
  };
}

/** A cluster and its project, as an earlier release left them. */
export interface Snapshot {
  clusterId: string;
  services: Service[];
  records: LoadBalancerRecord[];
  cloud: Awaited<ReturnType<typeof rowsOf>>;
  plan: Report;
}
