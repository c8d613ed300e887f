import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expectPromisesKept, playDrain } from './drain.js';
import { history } from './history.js';
import { play } from './player.js';

const numRuns = Number(process.env.MODEL_HISTORIES ?? 150);
const seed = Number(process.env.MODEL_SEED ?? 1);

test(
  `in ${numRuns} histories nothing wanted is deleted, and once faults stop what remains is excused and reported`,
  { timeout: 60_000 + numRuns * 1000 },
  async () => {
    const deleted = { guard: 0, sweep: 0 };
    await fc.assert(
      fc.asyncProperty(history, async (played) => {
        const { faults, oracle } = await play(played);
        deleted.guard += oracle.deleted.guard;
        deleted.sweep += oracle.deleted.sweep;
        expect(faults).toEqual([]);
      }),
      { numRuns, seed },
    );
    console.info(
      `seed ${seed}: ${numRuns} histories; the guard deleted ${deleted.guard}, the sweep ${deleted.sweep}`,
    );
    // A command that never deletes anything would keep the first invariant for nothing.
    expect(deleted.guard).toBeGreaterThan(numRuns / 2);
    expect(deleted.sweep).toBeGreaterThan(numRuns / 20);
  },
);

test(
  `after ${numRuns} histories, a drain leads the controller to nothing that its plan says stays`,
  { timeout: 180_000 + numRuns * 1000 },
  () => expectPromisesKept(history, playDrain, { numRuns, seed }),
);
