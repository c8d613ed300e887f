import type { Clock } from '../support/clock.js';

/** One time to wake for each key. They share one timer, since a timer that can be cancelled takes kilobytes. */
export class Alarms {
  private readonly dueAt = new Map<string, number>();
  private timer: { at: number; cancelling: AbortController } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly wake: (key: string) => void,
  ) {}

  set(key: string, delay: number): void {
    const at = this.clock.monotonic() + delay;
    this.dueAt.set(key, at);
    this.ringBy(at);
  }

  cancel(key: string): void {
    this.dueAt.delete(key);
  }

  cancelAll(): void {
    this.dueAt.clear();
    this.timer?.cancelling.abort();
    this.timer = undefined;
  }

  private ringBy(at: number): void {
    if (this.timer && this.timer.at <= at) return;
    this.timer?.cancelling.abort();
    const { signal } = (this.timer = { at, cancelling: new AbortController() }).cancelling;
    void this.clock.sleep(at - this.clock.monotonic(), signal).then(() => {
      if (!signal.aborted) this.ring(Math.max(at, this.clock.monotonic()));
    });
  }

  private ring(now: number): void {
    this.timer = undefined;
    let next = Infinity;
    this.dueAt.forEach((at, key) => {
      if (at > now) {
        next = Math.min(next, at);
      } else {
        this.dueAt.delete(key);
        this.wake(key);
      }
    });
    if (next < Infinity) this.ringBy(next);
  }
}
