import { setImmediate as settle } from 'node:timers/promises';
import type { Clock } from '../../src/support/clock.js';

/** A clock that moves only when a test moves it. */
export class ManualClock implements Clock {
  private time = 0;
  private readonly sleepers = new Set<{ until: number; wake: () => void }>();

  now = () => this.time;
  monotonic = () => this.time;

  sleep(duration: number, signal?: AbortSignal) {
    return new Promise<void>((wake) => {
      this.sleepers.add({ until: this.time + duration, wake });
      signal?.addEventListener('abort', () => wake());
    });
  }

  async advance(duration: number) {
    const end = this.time + duration;
    for (;;) {
      await settle();
      const [next] = [...this.sleepers].filter(({ until }) => until <= end).sort((a, b) => a.until - b.until);
      if (!next) break;
      this.sleepers.delete(next);
      this.time = Math.max(this.time, next.until);
      next.wake();
    }
    this.time = end;
  }
}
