import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expectPromisesKept } from '../drain.js';
import { playDrain } from './drain.js';
import { history } from './history.js';
import { play } from './player.js';

const numRuns = Number(process.env.MODEL_HISTORIES ?? 60);
const seed = Number(process.env.MODEL_SEED ?? 1);

test(
  `in ${numRuns} histories on AWS nothing wanted is deleted, and once faults stop what remains is excused and reported`,
  { timeout: 180_000 + numRuns * 1000 },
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
  `after ${numRuns} histories on AWS, a drain leads no controller to what its plan says stays, or to a claim that it is silent on`,
  { timeout: 180_000 + numRuns * 1000 },
  () => expectPromisesKept(history, playDrain, { numRuns, seed }),
);
