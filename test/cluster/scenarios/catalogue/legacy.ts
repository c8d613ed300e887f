/** Clouds without Octavia, and load balancers named `a<uid>` by controllers long since upgraded. */
import { randomUUID } from 'node:crypto';
import { eventually } from '../../../lab/wait.js';
import { addressOf, PATIENCE } from '../harness/cluster.js';
import { legacyName } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

const NEUTRON_LBAAS = { lbaas: 'neutron-lbaas' } as const;

async function createWithLegacyName({ team, user }: Stage) {
  const { metadata } = await team.create('web');
  await user.createLoadBalancer({ name: legacyName(metadata.uid) });
}

/** That release writes no annotation, so only the status shows that it is done. */
async function servedByOldController(stage: Stage) {
  await stage.startController({ release: 'v1.16' });
  await eventually(async () => Boolean(addressOf(await stage.team.get('web'))), PATIENCE);
  const service = (await stage.team.get('web'))!;
  const floatingIps = await stage.user.floatingIps.list();
  if (stage.mooring) await stage.recorded(service, floatingIps);
  return floatingIps[0];
}

export const legacy: Scenario[] = [
  {
    name: "neutron-lbaas: a legacy-named load balancer goes part by part, and another Service's stays",
    simulator: NEUTRON_LBAAS,
    async play(stage) {
      const another = await stage.user.createLoadBalancer({ name: legacyName(randomUUID()) });
      await stage.judge.want(another, await stage.user.addListener(another.id, 80));
      await createWithLegacyName(stage);
      await servedByOldController(stage);
      await stage.deleteDuringOutage('web');
    },
  },
  {
    name: 'neutron-lbaas: the floating IP of a load balancer with no timestamp has been detached',
    simulator: NEUTRON_LBAAS,
    slow: true,
    leaksAlone: ['load balancer', 'floating IP'],
    async play(stage) {
      await stage.team.create('web');
      const address = await servedByOldController(stage);
      await stage.user.detach(address.id);
      await stage.team.delete('web');
    },
  },
  {
    name: "today's controller takes a legacy-named load balancer for the user's",
    slow: true,
    leaksAlone: ['load balancer', 'port', 'floating IP'],
    async play(stage) {
      await createWithLegacyName(stage);
      await stage.startController();
      await stage.served('web');
      await stage.team.delete('web');
    },
  },
];
