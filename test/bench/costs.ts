import { setTimeout as delay } from 'node:timers/promises';
import { CLEANUP_FINALIZER, startController } from '../lab/occm/index.js';
import { eventually } from '../lab/wait.js';
import { PATIENCE, Team } from '../cluster/scenarios/harness/cluster.js';
import { CLUSTER_NAME, onRig, percentile } from './rig.js';

/** Mooring is done with a step once it has made no request for this long. It is more than the settle time and the controller's head start. */
const QUIET = 3500;

/** The median of Mooring's requests for one Service's create, clean delete and abandoned delete. No resync falls in it. */
export function measureCosts(rounds: number, pendingMs: number) {
  const values = { replicaCount: 1, resync: '24h', settle: '1s', sweep: { interval: '0s' } };
  return onRig(values, { pendingMs }, async ({ plane, cloud, mooring, kubeWrites }) => {
    const gateway = await cloud.gateway();
    await mooring.setCloudConfig(gateway.cloudConf());
    await mooring.restart();
    const options = {
      kubeconfig: plane.kubeconfig,
      gateway: await cloud.gateway(),
      clusterName: CLUSTER_NAME,
    };
    const team = await Team.join(plane);

    const quiet = async () => {
      while (Date.now() - (gateway.calls.at(-1)?.time ?? Infinity) < QUIET) await delay(100);
    };
    // The new leader's login and first listing are no Service's cost.
    await quiet();

    const samples: Record<string, number[]> = {};
    const count = async (step: string, work: () => Promise<unknown>) => {
      const [requests, writes] = [gateway.calls.length, kubeWrites()];
      await work();
      await quiet();
      (samples[`cloudRequestsPer${step}`] ??= []).push(gateway.calls.length - requests);
      (samples[`kubeWritesPer${step}`] ??= []).push(kubeWrites() - writes);
    };
    const create = (name: string) =>
      count('Create', async () => {
        await team.create(name);
        await eventually(
          async () => (await team.condition(name, 'InUse')).message?.includes('floating IP'),
          PATIENCE,
        );
      });

    for (let round = 0; round < rounds; round++) {
      const controller = await startController(options);
      await create('clean');
      await count('CleanDelete', () => team.delete('clean').then(() => team.gone('clean')));
      await create('abandoned');
      await controller.kill();
      await team.removeFinalizer('abandoned', CLEANUP_FINALIZER);
      await delay(QUIET);
      await count('AbandonedDelete', () => team.delete('abandoned').then(() => team.gone('abandoned')));
    }
    return Object.fromEntries(Object.entries(samples).map(([key, counts]) => [key, percentile(counts, 50)]));
  });
}
