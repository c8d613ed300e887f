import { afterAll, beforeAll, describe, expect, onTestFailed, test } from 'vitest';
import { Lab } from './lab.js';
import { canRunHere, PERFECT, type Scenario } from './scenario.js';

export { canRunHere };

export const quickOnes = (catalogue: Scenario[]) => catalogue.filter(({ slow }) => !slow);
export const slowOnes = (catalogue: Scenario[]) => catalogue.filter(({ slow }) => slow);

/** Makes a test of each scenario, on one lab for the whole file. */
export function testScenarios(catalogue: Scenario[]) {
  const scenarios = catalogue.filter(canRunHere);
  if (scenarios.length === 0) return test.skip('every scenario here needs the simulator');
  const leaky = scenarios.filter(({ leaksAlone }) => leaksAlone);
  const options = { timeout: 900_000 };
  let lab: Lab;
  beforeAll(async () => void (lab = await Lab.start()));
  afterAll(() => lab?.stop());

  for (const scenario of leaky) {
    test(`the controller alone leaks: ${scenario.name}`, options, async () => {
      const { leaked, stuck, outlivedService } = await lab.play(scenario, { withMooring: false });
      if (!scenario.letsGoEarly) expect([...stuck, ...outlivedService]).not.toEqual([]);
      expect(leaked.map(({ kind }) => kind)).toEqual(expect.arrayContaining(scenario.leaksAlone!));
    });
  }

  describe('with Mooring', () => {
    for (const scenario of scenarios) {
      test(scenario.name, options, async () => {
        onTestFailed(() => console.error(lab.lastLogs));
        expect(await lab.play(scenario, { withMooring: true })).toEqual(PERFECT);
      });
    }
  });
}
