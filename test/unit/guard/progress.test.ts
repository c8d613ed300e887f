import { expect, test } from 'vitest';
import { progressOf } from '../../../src/guard/progress.js';
import { balancer, guardOf, NODE_PORT } from '../ownership/project.js';

test.each([
  ['its load balancer was proven here', balancer().filter(({ kind }) => kind !== 'floating IP'), 'Settling'],
  ['nothing of its own was ever here', [], 'Unverified'],
  ['its load balancer had another', balancer(), 'Unverified'],
])('a record with an address that no look found, if %s', (_, seen, phase) => {
  const guard = guardOf({ addresses: ['203.0.113.99'] });
  guard.afterDeletion([...seen, NODE_PORT]);
  guard.record.status.phase = 'Settling';
  const { observation } = guard.afterDeletion([NODE_PORT]);
  expect(progressOf(observation, { steps: [] }).phase).toBe(phase);
});
