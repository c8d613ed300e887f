import { expect, test } from 'vitest';
import { untilNextBeat } from '../../../src/support/clock.js';

test.each([
  ['at the start', 50, 1000],
  ['after work that took a while', 350, 700],
  ['after work that outlasted a period', 2350, 700],
  ['when the timer has fired a moment early', 1049, 1001],
])('the next beat, %s', (_, now, left) => {
  expect(untilNextBeat({ monotonic: () => now }, 50, 1000)).toBe(left);
});
