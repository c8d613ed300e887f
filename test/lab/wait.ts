import { setTimeout as delay } from 'node:timers/promises';

export interface WaitOptions {
  /** Milliseconds. */
  timeout?: number;
  interval?: number;
  /** Names the awaited thing in the failure. The default is the check's own source. */
  what?: string;
  /** Ends the wait at once with the signal's reason, for when the condition can no longer come true. */
  signal?: AbortSignal;
}

type Truthy<T> = Exclude<T, false | null | undefined | 0 | ''>;

/** Repeats `check` until it returns something truthy, and returns that. For assertions, use `expectEventually`. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeout = 20_000, interval = 50, what = check.toString(), signal }: WaitOptions = {},
): Promise<Truthy<T>> {
  const deadline = performance.now() + timeout;
  for (;;) {
    signal?.throwIfAborted();
    let cause: unknown;
    let result: T | undefined;
    try {
      result = await check();
      if (result) return result as Truthy<T>;
    } catch (error) {
      cause = error;
    }
    if (performance.now() >= deadline) {
      const last = cause instanceof Error ? cause.message : `got ${result} while waiting for ${what}`;
      throw new Error(`gave up after ${timeout} ms: ${last}`, { cause });
    }
    await delay(interval);
  }
}
