import { afterAll, beforeAll, expect, onTestFailed, test } from 'vitest';
import { Lab } from '../cluster/scenarios/harness/lab.js';
import { PERFECT, type Scenario } from '../cluster/scenarios/harness/scenario.js';

/** Gives a `test` whose body runs with Mooring installed, and must leave the cloud as a scenario would. */
export function testsWithMooring(common: Partial<Scenario> = {}) {
  let lab: Lab;
  beforeAll(async () => void (lab = await Lab.start()));
  afterAll(() => lab?.stop());

  return (name: string, play: Scenario['play'], options: Partial<Scenario> = {}) => {
    test(name, async () => {
      onTestFailed(() => console.error(lab.lastLogs));
      expect(await lab.play({ ...common, ...options, name, play }, { withMooring: true })).toEqual(PERFECT);
    });
  };
}
