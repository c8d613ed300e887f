import { startController } from '../lab/occm/index.js';
import { eventually } from '../lab/wait.js';
import { addressOf, conditionOf, Team } from '../cluster/scenarios/harness/cluster.js';
import { CLUSTER_NAME, onRig, percentile, timed } from './rig.js';

const CLOUD_DELETE = 3000;

/** The median time until a healthy Service is gone, in a namespace that Mooring manages and in one that it does not. */
export function measureCleanDelete(rounds: number) {
  return onRig({ namespaces: ['with'] }, {}, async ({ plane, cloud }) => {
    const gateway = await cloud.gateway();
    const controller = await startController({
      kubeconfig: plane.kubeconfig,
      gateway,
      clusterName: CLUSTER_NAME,
      deleteWaitMs: 30_000,
    });
    const teams = { with: await Team.join(plane, 'with'), without: await Team.join(plane, 'without') };
    const samples = { with: [] as number[], without: [] as number[] };

    for (let round = 0; round < rounds; round++) {
      for (const name of ['with', 'without'] as const) {
        const team = teams[name];
        cloud.simulator.configure({ pendingMs: 20 });
        await team.create('web');
        await eventually(async () => {
          const service = await team.get('web');
          return (
            Boolean(addressOf(service)) &&
            (name === 'without' || /floating IP/.test(conditionOf(service)?.message ?? ''))
          );
        });
        cloud.simulator.configure({ pendingMs: CLOUD_DELETE });
        const gone = () => eventually(async () => !(await team.get('web')), { interval: 10 });
        samples[name].push(await timed(() => team.delete('web').then(gone)));
      }
    }
    await controller.stop();
    return { with: percentile(samples.with, 50), without: percentile(samples.without, 50) };
  });
}
