import { readdirSync, readlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import type { Replica } from '../lab/kube/index.js';
import { startController } from '../lab/occm/index.js';
import { eventually } from '../lab/wait.js';
import { addressOf, PATIENCE, Team } from '../cluster/scenarios/harness/cluster.js';
import { CLUSTER_NAME, inParallel, memoryMiB, onRig } from './rig.js';

const { values: flags } = parseArgs({ options: { minutes: { type: 'string', default: '20' } } });
const THREADS = 5;
const PAUSE = 2000;

function openSockets({ process }: Replica) {
  const folder = `/proc/${process?.pid}/fd`;
  return readdirSync(folder).filter((fd) => {
    try {
      return readlinkSync(`${folder}/${fd}`).startsWith('socket:');
    } catch {
      return false; // It closed meanwhile.
    }
  }).length;
}

/** Five threads create and delete Services. Every other one is left to Mooring to clean up. */
await onRig({ replicaCount: 1, settle: '10s', resync: '10s' }, {}, async ({ plane, cloud, mooring }) => {
  const [leader] = mooring.replicas;
  const gateway = await cloud.gateway();
  const options = { kubeconfig: plane.kubeconfig, gateway, clusterName: CLUSTER_NAME, workers: THREADS };
  const controller = await startController(options);
  const team = await Team.join(plane);
  let [made, isOver] = [0, false];

  const churn = async () => {
    while (!isOver) {
      const index = made++;
      const name = `web-${index}`;
      await team.create(name);
      await eventually(async () => Boolean(addressOf(await team.get(name))), PATIENCE);
      await delay(PAUSE);
      if (index % 2 === 0) await team.removeFinalizer(name);
      await team.delete(name);
      await team.gone(name);
      await delay(PAUSE);
    }
  };
  const sample = async () => {
    console.log('minute  Services  RSS MiB  sockets');
    for (let minute = 1; minute <= Number(flags.minutes); minute++) {
      await delay(60_000);
      gateway.calls.length = 0;
      const figures = [minute, made, Math.round(memoryMiB(leader, 'VmRSS')), openSockets(leader)];
      console.log(figures.map((figure, column) => String(figure).padStart([6, 8, 7, 7][column])).join('  '));
    }
    isOver = true;
  };
  await Promise.all([inParallel(THREADS, churn), sample()]);
  await controller.stop();
  console.log(`${Object.values(await cloud.inventory()).flat().length} resources are left in the cloud`);
});
