import { chai, expect } from 'vitest';
import { eventually, type WaitOptions } from './wait.js';

/**
 * Repeats a block of assertions until they all hold. A block that asserts nothing, or returns an answer
 * that nobody would read, fails at once: it could never have failed otherwise.
 */
export async function expectEventually(block: () => unknown, options?: WaitOptions): Promise<void> {
  const { result, asserted } = await eventually(async () => {
    const before = expect.getState().assertionCalls;
    return { result: await block(), asserted: expect.getState().assertionCalls > before };
  }, options);
  if (!asserted) throw new Error(`asserted nothing, so use eventually: ${block}`);
  // Some matchers return their assertion.
  if (result !== undefined && !(result instanceof chai.Assertion))
    throw new Error(`returned a value, so use eventually: ${block}`);
}
