/** Gives the guard and the sweep a project each, built alike, and compares what they spare and delete. */
import fc from 'fast-check';
import { GRACE } from './guard.js';
import type { ValueOf } from './history.js';
import { UNWATCHED, type Family, type Project } from './projects.js';
import { sweep } from './sweep.js';
import { FINALIZER } from './world.js';

const SIGNS_OF_USE = ['kept', 'foreign', 'shared', 'borrowed'];

export const ending = fc.record({
  /** The guard's record is deleted after this many passes, if it has not ended by then. */
  passes: fc.constantFrom(12, 12, 1, 2),
  /** The controller of ch-k8s-lbaas deletes the port, and leaves the address. */
  isPortDeleted: fc.boolean(),
});

export async function compare<Recipe>(
  { convention, build }: Family<Recipe>,
  recipe: Recipe,
  { passes, isPortDeleted }: ValueOf<typeof ending>,
) {
  const prepare = async () => {
    const project = await build(recipe);
    const { world } = project;
    const pooled = world.all('port', ({ description, parent }) => description !== '' && !parent);
    if (isPortDeleted) for (const port of pooled) world.delete(port);
    return project;
  };
  const leave = ({ world, leaver }: Project, finalizers: string[]) =>
    world.home.change(leaver, () => ({ terminating: true, finalizers }));
  /** With no Service, no record, every flag and a whole plan, only its verdicts hold the sweep back. */
  const sweepAll = async (project: Project) => {
    const { world, access = UNWATCHED } = project;
    leave(project, []);
    world.eraseRecords();
    const flags = { convention, includeUntagged: true };
    const plan = await sweep(world, access, flags);
    await sweep(world, access, { ...flags, plan, isDeleting: true });
    return plan.findings;
  };

  const [guarded, swept] = [await prepare(), await prepare()];
  const kinds = new Map([...guarded.world.things].map(([id, { kind }]) => [id, kind]));
  const goneFrom = ({ world }: Project) => [...kinds.keys()].filter((id) => !world.things.has(id));

  leave(guarded, [FINALIZER]);
  for (let pass = 0; pass < passes; pass++) {
    await guarded.guard.round();
    guarded.world.endPendingOperations();
    guarded.world.now += GRACE;
  }
  const guardDeleted = goneFrom(guarded);
  const guardSpared = [...guarded.guard.rulings]
    .map(([id, ruling]) => ({ ...ruling, id }))
    .filter(({ id, verdict }) => SIGNS_OF_USE.includes(verdict) && !guardDeleted.includes(id))
    // The guard leaves the controller's pool to the sweep, which alone can time how long a port is idle.
    .filter(({ message }) => !message.includes("the controller's pool"));
  await sweepAll(guarded);
  const sweepSpared = (await sweepAll(swept)).filter(({ verdict }) => SIGNS_OF_USE.includes(verdict));

  const clashes = (
    spared: { id: string; verdict: string; reason: string }[],
    deleted: string[],
    what: string,
  ) =>
    spared
      .filter(({ id }) => deleted.includes(id))
      .map(({ id, verdict, reason }) => `${kinds.get(id)} ${id} is ${verdict} (${reason}) ${what}`);
  return {
    disagreements: [
      ...clashes(sweepSpared, guardDeleted, 'to the sweep, and the guard deleted it'),
      ...clashes(guardSpared, goneFrom(swept), 'to the guard, and a sweep in its place deleted it'),
      ...clashes(guardSpared, goneFrom(guarded), 'to the guard, and a sweep after it deleted it'),
    ],
    happened: {
      'the guard deleted': guardDeleted.length > 0,
      'the sweep deleted': goneFrom(swept).length > 0,
      'the guard spared': guardSpared.length > 0,
      'the sweep spared': sweepSpared.some(({ id }) => guarded.guard.rulings.has(id)),
    },
  };
}
