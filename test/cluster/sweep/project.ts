/** A cluster with one Node and nothing of Mooring, and its project. Importing this sets both up, and empties them after each test. */
import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import { ControlPlane, setNodes } from '../../lab/kube/index.js';
import {
  NODE,
  startSimulatedCloud,
  type CloudClient,
  type Gateway,
  type SimulatedCloud,
} from '../../lab/openstack/index.js';
import { emptyCluster, Team, type ServiceOptions } from '../scenarios/harness/cluster.js';
import { clusterIdOf, markedAddress, Operator } from '../../support/operator.js';

export const HOUR = 3_600_000;

export let plane: ControlPlane;
export let cloud: SimulatedCloud;
export let gateway: Gateway;
export let user: CloudClient;
export let operator: Operator;
export let team: Team;
export let clusterId: string;

beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud({ floatingIpQuota: 50 })]);
  [team, clusterId, user] = [await Team.join(plane, 'shop'), await clusterIdOf(plane), cloud.as()];
  await setNodes(plane.api, [NODE]);
});
beforeEach(async () => {
  gateway = await cloud.gateway();
  operator = new Operator(plane, gateway);
});
afterEach(() => Promise.all([cloud.clear(), emptyCluster(plane)]));
afterAll(() => Promise.all([plane?.stop(), cloud?.stop()]));

export const tagged = (name = 'gone') => markedAddress(user, { service: `shop/${name}`, clusterId });
export const idsOf = (resources: { id: string }[]) => resources.map(({ id }) => id).sort();
export const addressesLeft = async () => idsOf(await user.floatingIps.list());

export async function showing(name: string, ip: string, options?: ServiceOptions) {
  await team.create(name, options);
  await plane.api.patch(`${team.path(name)}/status`, { status: { loadBalancer: { ingress: [{ ip }] } } });
}
