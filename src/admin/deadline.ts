import { isTransient } from '../kube/api.js';
import type { Clock } from '../support/clock.js';
import { formatDuration } from '../support/duration.js';
import { messageOf, SetupError } from '../support/errors.js';

/** What a busy API server asks for in `Retry-After`. */
const PAUSE = 1000;

/** One `--timeout`, shared by all the steps of a command. */
export class Deadline {
  private deadline: number;

  constructor(
    private readonly clock: Clock,
    private readonly timeout: number,
  ) {
    this.deadline = clock.monotonic() + timeout;
  }

  /** Repeats a step while the API server is busy, failing or out of reach. The step must be safe to repeat. */
  async retry<Result>(step: () => Promise<Result>): Promise<Result> {
    for (;;) {
      try {
        return await step();
      } catch (error) {
        if (!isTransient(error)) throw error;
        this.giveUpIfLate(messageOf(error));
        await this.clock.sleep(PAUSE);
      }
    }
  }

  isLate(): boolean {
    return this.clock.monotonic() >= this.deadline;
  }

  timeLeft(): number {
    return Math.max(this.deadline - this.clock.monotonic(), 0);
  }

  giveUpIfLate(obstacle: string): void {
    if (!this.isLate()) return;
    throw new SetupError(`not done after ${formatDuration(this.timeout)} (--timeout): ${obstacle}`);
  }

  /** The time that a person takes to answer does not count. */
  async pausedFor(answer: Promise<void>): Promise<void> {
    const askedAt = this.clock.monotonic();
    await answer;
    this.deadline += this.clock.monotonic() - askedAt;
  }
}
