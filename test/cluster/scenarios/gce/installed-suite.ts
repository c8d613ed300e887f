import { afterAll, beforeAll, expect, onTestFailed, test } from 'vitest';
import { Lab } from '../harness/lab.js';
import { PERFECT, type Scenario } from '../harness/scenario.js';

/** What leaks here can be the cluster's and not one Service's, so the exact kinds are the whole check. */
export function testInstalled(scenarios: Scenario[]) {
  let lab: Lab;
  beforeAll(async () => void (lab = await Lab.start()));
  afterAll(() => lab?.stop());

  for (const scenario of scenarios.filter(({ leaksAlone }) => leaksAlone)) {
    test(`the controller alone leaks: ${scenario.name}`, async () => {
      const { leaked } = await lab.play(scenario, { withMooring: false });
      expect(leaked.map(({ kind }) => kind).sort()).toEqual(scenario.leaksAlone);
    });
  }
  for (const scenario of scenarios) {
    test(`with Mooring: ${scenario.name}`, async () => {
      onTestFailed(() => console.error(lab.lastLogs));
      expect(await lab.play(scenario, { withMooring: true })).toEqual(PERFECT);
    });
  }
}
