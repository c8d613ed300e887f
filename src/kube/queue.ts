import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { Alarms } from './alarms.js';
import { isConflict } from './api.js';

/** How a pass ended. Waiting is not failing: only failures back off. */
export type Outcome =
  { kind: 'done' } | { kind: 'waiting'; after: number; isAdvancing?: true } | { kind: 'failed'; why: string };

export const DONE: Outcome = { kind: 'done' };
export const waiting = (after: number): Outcome => ({ kind: 'waiting', after });
/** Keeps its turn, so that in a long queue the first keys finish first. It starves others unless it must come to an end. */
export const advancing = (after: number): Outcome => ({ kind: 'waiting', after, isAdvancing: true });
export const failed = (why: string): Outcome => ({ kind: 'failed', why });

const BACKOFF = { first: 250, longest: 60_000 };
/** Retries of all keys together, so that an outage with many Services is no storm. */
const RETRY_RATE = { interval: 200, burst: 20 };

/** While routine keys wait, one pass in this many is theirs. */
const ROUTINE_SHARE = 3;

/** Long enough for a controller's writes that belong together. */
const BURST = 100;

export interface QueueOptions {
  clock: Clock;
  concurrency: number;
  handle(key: string): Promise<Outcome>;
  /** Urgent keys go first, but not for ever: no number of them can starve the rest. */
  isUrgent?(key: string): boolean;
  onFailure(key: string, why: string): void;
}

/** Runs each key at most once at a time. A key added while it runs is run again afterwards. */
export class Queue {
  /** In the order in which they are served. A key is in one of them at most. */
  private readonly lanes = {
    advancing: new Set<string>(),
    urgent: new Set<string>(),
    routine: new Set<string>(),
  };
  /** The keys whose last pass advanced. */
  private readonly advanced = new Set<string>();
  private readonly running = new Map<string, Promise<void>>();
  private readonly again = new Set<string>();
  /** The keys of `addSoon` for which no pass has begun since. */
  private readonly soon = new Set<string>();
  private readonly alarms: Alarms;
  private readonly failures = new Map<string, number>();
  /** Counted separately, so that a mass of routine failures does not put off an urgent key's retry. */
  private readonly lastRetrySlot = { urgent: -Infinity, routine: -Infinity };
  private turnsSinceRoutine = 0;
  private state: 'paused' | 'started' | 'stopped' = 'paused';

  constructor(private readonly options: QueueOptions) {
    this.alarms = new Alarms(options.clock, (key) => this.add(key));
  }

  add(key: string): void {
    if (this.state === 'stopped') return;
    this.alarms.cancel(key);
    const { urgent, routine } = this.lanes;
    if (this.running.has(key)) {
      this.again.add(key);
    } else if (this.advanced.has(key)) {
      this.lanes.advancing.add(key);
    } else if (this.options.isUrgent?.(key)) {
      routine.delete(key);
      urgent.add(key);
    } else if (!urgent.has(key)) {
      routine.add(key);
    }
    // Deferred, so that a pass never starts in the middle of its caller's bookkeeping.
    queueMicrotask(() => this.pump());
  }

  /** Lets one pass serve a burst of changes. Later ones do not put it off. */
  addSoon(key: string): void {
    if (this.soon.has(key)) return;
    this.soon.add(key);
    void this.options.clock.sleep(BURST).then(() => {
      if (this.soon.has(key)) this.add(key);
    });
  }

  /** Whether a pass is under way, due, or backing off after a failure. */
  isBusyWith(key: string): boolean {
    return [this.running, this.failures, ...Object.values(this.lanes)].some((keys) => keys.has(key));
  }

  /** How many keys are due and have to wait for their turn. */
  backlog(): number {
    return Object.values(this.lanes).reduce((sum, { size }) => sum + size, 0);
  }

  isStopped(): boolean {
    return this.state === 'stopped';
  }

  start(): void {
    if (this.state === 'paused') this.state = 'started';
    this.pump();
  }

  /** Resolves once the passes under way have ended. */
  async stop(): Promise<void> {
    this.state = 'stopped';
    this.alarms.cancelAll();
    await Promise.all(this.running.values());
  }

  private pump(): void {
    while (this.state === 'started' && this.running.size < this.options.concurrency) {
      const { advancing, urgent, routine } = this.lanes;
      const isRoutinesTurn = this.turnsSinceRoutine >= ROUTINE_SHARE - 1;
      const lane = [...(isRoutinesTurn ? [routine] : []), advancing, urgent, routine].find(
        ({ size }) => size > 0,
      );
      const [key] = lane ?? [];
      if (key === undefined) return;
      this.turnsSinceRoutine = lane === routine ? 0 : this.turnsSinceRoutine + 1;
      lane?.delete(key);
      this.advanced.delete(key);
      this.soon.delete(key);
      this.running.set(
        key,
        this.attempt(key).then((outcome) => this.finish(key, outcome)),
      );
    }
  }

  private async attempt(key: string): Promise<Outcome> {
    try {
      return await this.options.handle(key);
    } catch (error) {
      // Losing a race with another writer is routine: the cache is about to bring the newer object.
      return isConflict(error) ? waiting(BACKOFF.first) : failed(messageOf(error));
    }
  }

  private finish(key: string, outcome: Outcome): void {
    this.running.delete(key);
    if (this.state === 'stopped') return;

    let delay: number | undefined;
    if (outcome.kind === 'failed') {
      this.options.onFailure(key, outcome.why);
      delay = this.backOff(key);
    } else {
      this.failures.delete(key);
      if (outcome.kind === 'waiting') delay = outcome.after;
      if (outcome.kind === 'waiting' && outcome.isAdvancing) this.advanced.add(key);
    }

    if (this.again.delete(key)) this.add(key);
    else if (delay !== undefined) this.alarms.set(key, delay);
    this.pump();
  }

  private backOff(key: string): number {
    const failures = this.failures.get(key) ?? 0;
    this.failures.set(key, failures + 1);
    const now = this.options.clock.monotonic();
    const { interval, burst } = RETRY_RATE;
    const lane = this.options.isUrgent?.(key) ? 'urgent' : 'routine';
    const slot = Math.max(this.lastRetrySlot[lane], now - burst * interval) + interval;
    this.lastRetrySlot[lane] = slot;
    return Math.max(Math.min(BACKOFF.first * 2 ** failures, BACKOFF.longest), slot - now);
  }
}
