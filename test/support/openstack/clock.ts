import type { Clock } from '../../../src/support/clock.js';

/** Stands still until it is advanced. */
export class ManualClock implements Clock {
  private elapsed = 0;
  private readonly sleepers = new Set<{ until: number; wake: () => void }>();

  now = () => Date.UTC(2030, 0, 1) + this.elapsed;
  monotonic = () => this.elapsed;

  sleep(duration: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        this.sleepers.delete(sleeper);
        resolve();
      };
      const sleeper = { until: this.elapsed + duration, wake };
      this.sleepers.add(sleeper);
      signal?.addEventListener('abort', wake);
    });
  }

  /** How long each sleeper has left. */
  waits(): number[] {
    return [...this.sleepers].map(({ until }) => until - this.elapsed);
  }

  advance(duration: number): void {
    this.elapsed += duration;
    for (const { until, wake } of this.sleepers) if (until <= this.elapsed) wake();
  }
}
