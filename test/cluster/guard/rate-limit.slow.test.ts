/** A delete needs a recent read, and reads wait their turn at the rate limit. */
import { expect } from 'vitest';
import { googleCloud } from '../../../src/clouds/gce/index.js';
import { eventually } from '../../lab/wait.js';
import { testsWithMooring } from '../../support/with-mooring.js';
import { moveToGce } from '../scenarios/gce/installed.js';
import { teamServices } from '../scenarios/harness/cluster.js';

const test = testsWithMooring({ needsSimulator: true });

/** The defaults' rate and age limit, on a clock that runs this much faster. */
const PACE = 3;
const values = {
  cloudQps: googleCloud.requestsPerSecond * PACE,
  maxReadAge: `${Math.round(10_000 / PACE)}ms`,
  resync: '1h',
};

test(
  "a mass deletion finishes at Google Cloud's default rate",
  async (lab) => {
    const stage = await moveToGce(lab);
    const names = Array.from({ length: 20 }, (_, index) => `web-${index}`);
    for (const name of names) await stage.serve(name);
    for (const name of names) await stage.deleteUnattended(name);

    const reasons = new Set<string | undefined>();
    await eventually(
      async () => {
        const held = await teamServices(lab.plane);
        for (const { reason } of held.flatMap(({ status }) => status?.conditions ?? [])) reasons.add(reason);
        return held.length === 0;
      },
      { timeout: 180_000, interval: 500 },
    );
    expect(reasons).not.toContain('CloudTooSlow');
    await stage.judge.want(...stage.rows(/-node(-http-hc)?$/));
  },
  { values },
);
