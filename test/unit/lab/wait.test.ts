import { expect, test } from 'vitest';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';

const BRIEFLY = { timeout: 20, interval: 1 };

test.each([undefined, null, false, 0, ''])('eventually does not pass on %j', async (result) => {
  await expect(eventually(() => result, BRIEFLY)).rejects.toThrow('gave up');
});

test('eventually gives the first truthy result', async () => {
  const results = [undefined, 'found'];
  expect(await eventually(() => results.shift())).toBe('found');
});

test('expectEventually repeats its block until it holds, and else gives the last failure', async () => {
  const turns: number[] = [];
  await expectEventually(() => expect(turns.push(0) && turns).toHaveLength(3));
  await expectEventually(() => expect(Promise.reject(new Error('no'))).rejects.toThrow('no'));
  await expect(expectEventually(() => expect(turns).toHaveLength(4), BRIEFLY)).rejects.toThrow('length of 4');
});

test('expectEventually refuses a block that could not fail', async () => {
  const failure = (block: () => unknown) => expectEventually(block).catch((error: Error) => error.message);
  const idle = await failure(() => new Map().get('absent'));
  const answering = await failure(() => (expect(1).toBe(1), false));
  expect(idle).toContain('asserted nothing');
  expect(answering).toContain('returned a value');
});
