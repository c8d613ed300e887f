import { dirname } from 'node:path';
import { parseArgs } from 'node:util';
import { ControlPlane, Release } from '../lab/kube/index.js';
import { startController } from '../lab/occm/index.js';
import { startSimulatedCloud } from '../lab/openstack/index.js';
import { endWithDrain, tellStory } from './story.js';
import { say, showCommand } from './terminal.js';

const CLUSTER_NAME = 'demo';

const { keep } = parseArgs({ options: { keep: { type: 'boolean' } } }).values;

const started: { stop(): Promise<unknown> }[] = [];
async function start<Part extends { stop(): Promise<unknown> }>(starting: Promise<Part>) {
  const part = await starting;
  started.unshift(part);
  return part;
}

// The lab's processes also die with this one, which covers whatever is still starting.
let stopping: Promise<never> | undefined;
const stop = (code: number) =>
  (stopping ??= (async () => {
    for (const part of started) await part.stop().catch(() => undefined);
    process.exit(code);
  })());
let isTold = false;
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => void stop(isTold ? 0 : 130));

try {
  say('Starting etcd, kube-apiserver, an OpenStack simulator and a stand-in for its cloud controller.');
  const [plane, cloud] = await Promise.all([
    start(ControlPlane.start()),
    start(startSimulatedCloud({ pendingMs: 300 })),
  ]);
  const [gateway, controllerGateway] = [await cloud.gateway(), await cloud.gateway()];
  const options = { kubeconfig: plane.kubeconfig, gateway: controllerGateway, manageSecurityGroups: true };
  const controller = await start(startController({ ...options, clusterName: CLUSTER_NAME }));

  say('Installing the chart. No Pod can run here, so the lab runs its two replicas as processes.');
  showCommand([
    'helm',
    'install',
    'mooring',
    'charts/mooring',
    '-n',
    'kube-system',
    '--set',
    `clusterName=${CLUSTER_NAME}`,
  ]);
  const values = { clusterName: CLUSTER_NAME };
  const { notes } = await start(Release.install(plane, { cloudConfig: gateway.cloudConf(), values }));
  console.log(notes.split('NOTES:')[0].trimEnd());

  const cast = { plane, cloud, controllerGateway, controller };
  await tellStory(cast);
  if (!keep) await endWithDrain(cast);
  isTold = true;
  if (!keep) await stop(0);

  say(
    'The cluster was not drained, and still runs. Play with it from another terminal, and press Ctrl-C here to stop it.',
  );
  console.log(`export KUBECONFIG=${plane.kubeconfig}`);
  console.log(
    `export MOORING_CLOUD_CONFIG=${await gateway.writeCloudConf()} MOORING_CLUSTER_NAME=${CLUSTER_NAME}`,
  );
  console.log(`export PATH=${dirname(plane.tools.kubectl)}:$PATH`);
} catch (error) {
  if (!stopping) console.error(`\nThe demo failed: ${(error as Error).message}`);
  await stop(1);
}
