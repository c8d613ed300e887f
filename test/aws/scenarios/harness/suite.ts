import { afterAll, beforeAll, expect, onTestFailed, test } from 'vitest';
import { PERFECT } from '../../../cluster/scenarios/harness/scenario.js';
import { AwsStoryLab } from './lab.js';
import type { AwsScenario } from './stage.js';

/** Makes tests of each story, on one lab for the whole file. */
export function testOnAws(scenarios: AwsScenario[]) {
  const options = { timeout: 600_000 };
  let lab: AwsStoryLab;
  beforeAll(async () => void (lab = await AwsStoryLab.start()));
  afterAll(() => lab?.stop());

  for (const scenario of scenarios.filter(({ leaksAlone }) => leaksAlone)) {
    test(`the controllers alone leak: ${scenario.name}`, options, async () => {
      onTestFailed(() => console.error(lab.lastLogs));
      const { leaked } = await lab.play(scenario, { withMooring: false });
      expect(leaked.map(({ kind }) => kind).sort()).toEqual(scenario.leaksAlone);
    });
  }
  for (const scenario of scenarios) {
    test(`with Mooring: ${scenario.name}`, options, async () => {
      onTestFailed(() => console.error(lab.lastLogs));
      expect(await lab.play(scenario, { withMooring: true })).toEqual(PERFECT);
    });
  }
}
