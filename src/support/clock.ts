import { setTimeout as delay } from 'node:timers/promises';

/** All times and durations in Mooring are milliseconds. */
export interface Clock {
  /** Since the epoch: for what is stored, shown or compared with another system's timestamps. */
  now(): number;
  /** Since an arbitrary start, and never backwards: for leases, deadlines and rates. */
  monotonic(): number;
  /** Resolves early, and never rejects, when the signal aborts. */
  sleep(duration: number, signal?: AbortSignal): Promise<void>;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  sleep: (duration, signal) =>
    delay(Math.min(Math.max(duration, 0), LONGEST_TIMER), undefined, { signal }).catch(() => undefined),
};

/** The time until the next whole period after `start`. Timers with one start and one period fire together. */
export function untilNextBeat(clock: Clock, start: number, period: number): number {
  const left = period - ((clock.monotonic() - start) % period);
  // A timer can fire a moment early, and the same beat must not count twice.
  return left < period / 10 ? left + period : left;
}
