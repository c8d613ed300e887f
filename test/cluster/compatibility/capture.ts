/** Runs a built checkout of an earlier release in the lab, and prints all that it has stored. See README.md. */
import { join } from 'node:path';
import { ControlPlane, registerNode, Release, run } from '../../lab/kube/index.js';
import { ANNOTATIONS, startStandIn } from '../../lab/occm/index.js';
import { boot, NODE, startSimulatedCloud, type Server } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import {
  addressOf,
  allRecords,
  Team,
  teamServices,
  type ServiceOptions,
} from '../scenarios/harness/cluster.js';
import { LAB_VALUES } from '../scenarios/harness/lab.js';
import { clusterIdOf, markedAddress } from '../../support/operator.js';
import { GREEN_NODE, rowsOf, type Snapshot } from './snapshot.js';

const [checkout] = process.argv.slice(2);
const program = join(checkout, 'dist/cli/main.js');
const cloud = await startSimulatedCloud();
const [user, gateway] = [cloud.as(), await cloud.gateway()];

async function startCluster(clusterName: string, node: Server) {
  const plane = await ControlPlane.start();
  await boot(user, node);
  await registerNode(plane.api, node);
  const options = {
    kubeconfig: plane.kubeconfig,
    gateway: await cloud.gateway(),
    manageSecurityGroups: true,
  };
  const controller = await startStandIn({ ...options, clusterName });
  const team = await Team.join(plane, 'shop');
  const serve = async (name: string, options?: ServiceOptions) => {
    await team.create(name, options);
    await eventually(async () => addressOf(await team.get(name)));
    return (await team.get(name))!;
  };
  return { plane, controller, team, serve };
}

const [prod, green] = [await startCluster('prod', NODE), await startCluster('green', GREEN_NODE)];
const { plane, team } = prod;
await prod.serve('leaked');
await team.removeFinalizer('leaked');
await team.delete('leaked');

const chart = join(checkout, 'charts/mooring');
const mooring = await Release.install(plane, {
  chart,
  program,
  values: LAB_VALUES,
  cloudConfig: gateway.cloudConf(),
});
await prod.serve('web');
await prod.serve('kept', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
const [leaving, taken] = [await prod.serve('leaving'), await prod.serve('taken')];
await eventually(
  async () => (await user.securityGroups.list()).filter(({ tags }) => tags.length === 2).length === 4,
);
await prod.controller.kill();

await green.serve('taken', {
  annotations: { [ANNOTATIONS.id]: taken.metadata.annotations![ANNOTATIONS.id] },
});
await eventually(async () => JSON.stringify((await team.record(taken))?.status).includes('"green"'));
const greens = await markedAddress(user, { service: 'shop/taken', cluster: 'green' });
await team.verdict(taken, greens, 'owned');
await eventually(async () => (await user.floatingIps.get(greens.id)).tags.length === 2);

const refusal = gateway.inject(
  { method: 'DELETE', service: 'load-balancer' },
  { kind: 'status', status: 409 },
);
await team.removeFinalizer('leaving');
await team.delete('leaving');
await eventually(async () => refusal.hits > 1 && (await team.record(leaving))?.status.phase === 'Deleting');
await mooring.stop();

const flags = ['--cluster-name=prod', `--cloud-config=${await gateway.writeCloudConf()}`, '--output=json'];
const { stdout } = await run(process.execPath, [program, 'sweep', ...flags], {
  env: { HOME: plane.directory, KUBECONFIG: plane.kubeconfig },
});
const snapshot: Snapshot = {
  clusterId: await clusterIdOf(plane),
  services: await teamServices(plane),
  records: await allRecords(plane),
  cloud: await rowsOf(cloud),
  plan: JSON.parse(stdout),
};
for (const { metadata } of [...snapshot.services, ...snapshot.records])
  Reflect.deleteProperty(metadata, 'managedFields');
console.log(JSON.stringify(snapshot));

await green.controller.kill();
await Promise.all([plane.stop(), green.plane.stop(), cloud.stop()]);
