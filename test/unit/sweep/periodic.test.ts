import { expect, test } from 'vitest';
import { awaitTurn } from '../../../src/sweep/periodic.js';
import { ManualClock } from '../../support/manual-clock.js';

test.each([
  ['never behind', 0, 0, 100],
  ['behind for a while', 250, 2, 300],
  ['always behind', Infinity, 3, 400],
])('the periodic sweep gives way to a guard that is %s', async (_, caughtUpAt, skipped, sweptAt) => {
  const clock = new ManualClock();
  const schedule = {
    clock,
    log: { info: () => {} },
    startedAt: 0,
    interval: 100,
    isGuardBehind: () => clock.now() < caughtUpAt,
  };
  const turn = awaitTurn(schedule, new AbortController().signal).then(({ skipped }) => ({
    skipped,
    at: clock.now(),
  }));
  await clock.advance(1000);
  expect(await turn).toEqual({ skipped, at: sweptAt });
});
