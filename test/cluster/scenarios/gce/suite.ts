import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFailed, test } from 'vitest';
import { parse } from 'yaml';
import { CHART, ControlPlane } from '../../../lab/kube/index.js';
import { eventually } from '../../../lab/wait.js';
import { emptyCluster, RECORDS } from '../harness/cluster.js';
import { PERFECT } from '../harness/scenario.js';
import { startSimulator } from '../../../support/gce/client.js';
import { InProcess } from './in-process.js';
import { GceStage, type GceScenario } from './stage.js';

/** Makes tests of each scenario, on one control plane for the whole file. */
export function testOnGce(scenarios: GceScenario[]) {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await ControlPlane.start();
    const crd = readFileSync(`${CHART}/templates/crd.yaml`, 'utf8').replace(/^\{\{.*\}\}\n/, '');
    await plane.api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', parse(crd));
    await eventually(() => plane.api.get(RECORDS));
  });
  afterAll(() => plane?.stop());

  async function play(scenario: GceScenario, { withMooring }: { withMooring: boolean }) {
    const setting = { plane, simulator: await startSimulator(), networkProject: scenario.networkProject };
    const mooring = withMooring ? new InProcess(setting) : undefined;
    onTestFailed(() => console.error(mooring?.logs));
    await mooring?.restart();
    const stage = await GceStage.open({ ...setting, mooring });
    onTestFailed(() => console.error(stage.controllerLogs));
    try {
      await scenario.play(stage);
      return await stage.score();
    } finally {
      await Promise.all([stage.close(), mooring?.stop()]);
      await emptyCluster(plane);
    }
  }

  for (const scenario of scenarios) {
    if (scenario.leaksAlone) {
      test(`the controller alone leaks: ${scenario.name}`, async () => {
        const { leaked } = await play(scenario, { withMooring: false });
        expect(leaked.map(({ kind }) => kind).sort()).toEqual(scenario.leaksAlone);
      });
    }
    test(`with Mooring: ${scenario.name}`, async () => {
      expect(await play(scenario, { withMooring: true })).toEqual(PERFECT);
    });
  }
}
