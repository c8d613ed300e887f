/** Stories from the controllers' own bug trackers. */
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { eventually } from '../../../lab/wait.js';
import { PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';

const THREADS = 5;
const ROUNDS = 5;

export const reports: Scenario[] = [
  {
    name: 'a 409 leaves a bare load balancer, which an old controller never gets past',
    needsSimulator: true,
    leaksAlone: ['load balancer', 'port'],
    async play(stage) {
      const { team } = stage;
      await stage.startController({ release: 'v1.16', manageSecurityGroups: false });
      const service = await team.create('web');
      await eventually(async () => Boolean((await team.get('web'))?.status?.loadBalancer?.ingress), PATIENCE);
      if (stage.mooring) await stage.recorded(service, await stage.user.floatingIps.list());
      const deletion = { method: 'DELETE', path: /loadbalancers/ };
      const [ours, theirs] = [stage.gateway, stage.controllerGateway].map((gateway) =>
        gateway.inject(deletion, { kind: 'status', status: 409 }, { times: 1 }),
      );
      await team.delete('web');
      await eventually(() => theirs.hits === 1, PATIENCE);
      if (stage.mooring) await eventually(() => ours.hits === 1, PATIENCE);
    },
  },
  {
    name: 'five threads create and delete Services while the controller is killed at random',
    async play(stage) {
      const { team } = stage;
      const pauses = fc.sample(fc.noBias(fc.nat(PATIENCE.timeout / 100)), { seed: 1, numRuns: 1000 });
      const pause = () => delay(pauses.pop());
      const restart = () => stage.startController({ workers: THREADS });
      await restart();

      let isChurning = true;
      const killing = (async () => {
        while (isChurning) await pause().then(pause).then(restart);
      })();
      const churn = async (thread: number) => {
        for (let round = 0; round < ROUNDS; round++) {
          const name = `web-${thread}-${round}`;
          await team.create(name, { port: 80 + (thread % 2) });
          await pause();
          await team.delete(name);
        }
      };
      await Promise.all(Array.from({ length: THREADS }, (_, thread) => churn(thread))).finally(
        () => (isChurning = false),
      );
      await killing;
    },
  },
];
