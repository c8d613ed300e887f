import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from '../../../src/support/duration.js';

test.each([
  ['90s', 90_000],
  [' 2M ', 120_000],
  ['1h30m', 5_400_000],
  ['1.5s', 1500],
  ['250ms', 250],
  ['0', 0],
  ['5', undefined],
  ['-1s', undefined],
  ['1d', 86_400_000],
  ['1w', undefined],
  ['1m30', undefined],
  ['', undefined],
])('the duration %j reads as %s', (text, expected) => {
  expect(parseDuration(text)).toBe(expected);
});

test('a formatted duration reads back as itself', () => {
  fc.assert(
    fc.property(fc.nat(1e6), (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000),
  );
});
