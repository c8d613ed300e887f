import type { Clock } from '../support/clock.js';

/** Gives out turns in the order asked for, at a steady rate. */
export class RateLimit {
  private line = Promise.resolve();
  private spentUntil = -Infinity;
  private pausedUntil = -Infinity;

  constructor(
    private readonly perSecond: number,
    private readonly clock: Clock,
    /** Up to this much of the rate may be spent at once. */
    private readonly burst = 1000,
  ) {}

  /** Resolves early when the signal aborts. */
  turn(signal: AbortSignal): Promise<void> {
    this.line = this.line.then(() => this.wait(signal));
    return this.line;
  }

  /** Goes ahead of the line, at the expense of those in it. False during a pause. */
  jump(): boolean {
    const now = this.clock.monotonic();
    if (now < this.pausedUntil) return false;
    this.spentUntil = Math.max(this.spentUntil, now) + 1000 / this.perSecond;
    return true;
  }

  /** Also holds back those who are already waiting. */
  pause(duration: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, this.clock.monotonic() + duration);
  }

  private async wait(signal: AbortSignal): Promise<void> {
    const interval = 1000 / this.perSecond;
    while (!signal.aborted) {
      const now = this.clock.monotonic();
      const due = Math.max(this.pausedUntil, this.spentUntil - Math.max(this.burst - interval, 0));
      if (now >= due) {
        this.spentUntil = Math.max(this.spentUntil, now) + interval;
        return;
      }
      await this.clock.sleep(due - now, signal);
    }
  }
}
