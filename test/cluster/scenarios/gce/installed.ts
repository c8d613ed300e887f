import { ComputeSimulator, PROJECT, REGION } from '../../../lab/gce/index.js';
import type { Release } from '../../../lab/kube/index.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';
import { GceStage, MOORING, type GceScenario, type Mooring } from './stage.js';

const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const TOKEN = 'gce-token';

const asMooring = (release: Release): Mooring => ({
  restart: () => release.restart(),
  knows: (clusterId) =>
    release.replicas.every(
      ({ entries }) =>
        entries.findLast(({ msg }) => msg.includes('cluster ID has changed'))?.to === clusterId,
    ),
});

/** Moves the lab's release to a Compute simulator until the scenario ends. */
export async function moveToGce(stage: Stage, networkProject?: string) {
  const { plane, mooring: release } = stage;
  const simulator = await ComputeSimulator.start();
  stage.afterwards(() => simulator.stop());
  if (release) {
    const stringData = { token: simulator.tokenFor(MOORING) };
    await plane.api.create(SECRETS, { metadata: { name: TOKEN }, stringData });
    stage.afterwards(() => plane.api.delete(`${SECRETS}/${TOKEN}`));
    await release.upgrade({
      clusterName: '',
      conventions: ['gce'],
      gce: { project: PROJECT, region: REGION, endpoint: simulator.endpoint, networkProject },
      extraArgs: ['--gce-token-file=/etc/gce/token'],
      extraVolumes: [{ name: TOKEN, secret: { secretName: TOKEN } }],
      extraVolumeMounts: [{ name: TOKEN, mountPath: '/etc/gce' }],
    });
    stage.afterwards(() => release.rollback());
  }
  const mooring = release && asMooring(release);
  const onGce = await GceStage.within(stage, { plane, simulator, networkProject, mooring });
  stage.afterwards(() => onGce.close());
  return onGce;
}

/** The same story, played against the built program as the chart installs it. */
export const installed = (story: GceScenario): Scenario => ({
  name: `Google Cloud: ${story.name}`,
  needsSimulator: true,
  leaksAlone: story.leaksAlone,
  play: async (stage) => story.play(await moveToGce(stage, story.networkProject)),
});
