/**
 * The cloud's side of a drain is the guard itself, run here for as long as the drain holds the guard's Lease.
 * So there is one teardown, and never two processes at work on it.
 */
import type { Deadline } from '../admin/deadline.js';
import { Guard, type GuardOptions } from '../guard/guard.js';
import { isConflict } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import type { Election } from '../kube/lease.js';
import { SetupError } from '../support/errors.js';

export interface TermOptions extends GuardOptions {
  election: Election;
  deadline: Deadline;
  onProgress: (activity: string) => void;
}

const LEASE_LOST =
  "the drain has lost the guard's Lease, perhaps to another drain; run it again when that has ended";

export class Term {
  private guard: Guard | undefined;
  private readonly ending = new AbortController();

  constructor(private readonly options: TermOptions) {}

  /** The reason to refuse a write to the cloud, if any. */
  whyNotWrite(): string | undefined {
    if (this.options.settings.mode === 'audit') return 'audit mode writes nothing to the cloud';
    if (!this.guard || !this.options.election.isLeader()) return "the drain does not hold the guard's Lease";
    return this.guard.cluster.isFresh() ? undefined : 'the view of the cluster is out of date';
  }

  /** Throws once the Lease is lost, since the guard or another drain is at work by then. */
  async pause(duration: number): Promise<void> {
    await this.options.clock.sleep(duration, this.ending.signal);
    if (this.ending.signal.aborted || !this.options.election.isLeader()) throw new SetupError(LEASE_LOST);
  }

  async run<Result>(work: (guard: Guard) => Promise<Result>): Promise<Result> {
    const { election, cloud, onProgress } = this.options;
    const { signal } = this.ending;
    const handover = await this.seizeLease();
    const resigning = new AbortController();
    const holding = election.hold(resigning.signal).finally(() => this.ending.abort());
    let running: Promise<void> | undefined;
    try {
      onProgress('Waiting for the last holder of the Lease to stop');
      await this.pause(handover);
      this.guard = new Guard({ ...this.options, writesOnlyRecords: true });
      running = this.guard.run(signal);
      return await work(this.guard);
    } finally {
      this.guard = undefined;
      this.ending.abort();
      // Closing the cloud ends any hung request, so that the Lease can be given up at once.
      await Promise.all([running, cloud.close()]);
      resigning.abort();
      await holding;
    }
  }

  private async seizeLease(): Promise<number> {
    const { election, deadline } = this.options;
    for (;;) {
      try {
        return await deadline.retry(() => election.seize());
      } catch (error) {
        if (!isConflict(error)) throw cannot("take the guard's Lease", error);
        deadline.giveUpIfLate("others keep writing the guard's Lease");
      }
    }
  }
}
