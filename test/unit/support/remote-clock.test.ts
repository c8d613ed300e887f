import { expect, test } from 'vitest';
import { RemoteClock } from '../../../src/support/remote-clock.js';

const NOW = Date.UTC(2030, 0, 1);

interface Reply {
  ahead: number;
  took?: number;
  sentAt?: number;
}

/** The server writes its header at the last moment, which is the worst case for a slow reply. */
function estimateAfter(...replies: Reply[]) {
  const clock = new RemoteClock();
  for (const { ahead, took = 10, sentAt = NOW } of replies) {
    clock.observe(new Date(sentAt + took + ahead).toUTCString(), sentAt, sentAt + took);
  }
  return clock.offset;
}

test.each([60_000, -60_000, 3_000])('a clock %i ms ahead is measured to within a second', (ahead) => {
  expect(Math.abs(estimateAfter({ ahead })! - ahead)).toBeLessThanOrEqual(1000);
});

test('a true clock shows no offset, wherever in the second the reply falls', () => {
  for (const took of [0, 999, 2000]) {
    for (const fraction of [0, 500, 999]) {
      expect(estimateAfter({ ahead: 0, took, sentAt: NOW + fraction })).toBe(0);
    }
  }
});

test('a slow reply shows no offset, and one with no readable time tells nothing', () => {
  expect(estimateAfter({ ahead: 0, took: 20_000 })).toBe(0);
  const clock = new RemoteClock();
  for (const date of [undefined, '', 'soon']) clock.observe(date, NOW, NOW);
  expect(clock.offset).toBeUndefined();
});

test('a clock that jumps is followed, in either direction', () => {
  const [right, wrong] = [{ ahead: 0 }, { ahead: 60_000 }];
  expect(estimateAfter(right, right, wrong)).toBe(60_000);
  expect(estimateAfter(...Array<Reply>(20).fill(wrong), right, right, right)).toBe(0);
});
