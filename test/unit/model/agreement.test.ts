import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compare, ending } from './agreement.js';
import { awsProjects } from './aws/projects.js';
import { gceProjects, lbaasProjects, occmProjects, type Family } from './projects.js';

const projects = Number(process.env.MODEL_PROJECTS ?? 100);
const seed = Number(process.env.MODEL_SEED ?? 1);

test.each<[string, Family<unknown>, number]>([
  ['occm', occmProjects, projects],
  ['gce', gceProjects, Math.ceil(projects / 2)],
  ['aws', awsProjects, Math.ceil(projects / 2)],
  ['ch-k8s-lbaas', lbaasProjects, projects],
])(
  '%s: what one command spares for a sign of use, the other does not delete',
  { timeout: 60_000 + projects * 1000 },
  async (_name, family, numRuns) => {
    const counts = new Map<string, number>();
    await fc.assert(
      fc.asyncProperty(family.recipes, ending, async (recipe, end) => {
        const { disagreements, happened } = await compare(family, recipe, end);
        expect(disagreements).toEqual([]);
        for (const [what, did] of Object.entries(happened))
          counts.set(what, (counts.get(what) ?? 0) + Number(did));
      }),
      { numRuns, seed },
    );
    // Two commands that never delete, or never spare, would agree for nothing.
    for (const [what, count] of counts)
      expect(count, `projects in which ${what}`).toBeGreaterThan(numRuns / 10);
  },
);
