import { expect, test } from 'vitest';
import { notCoveredBy } from '../../../src/sweep/coverage.js';
import { describe } from '../../../src/sweep/describe.js';
import { balancer, changed, examined, LATER, NODE_PORT, WEB } from '../ownership/project.js';

const LEAK = [...balancer(), NODE_PORT];
const NAMESAKE = { services: [{ ...WEB, addresses: ['198.18.0.2'] }] };

const planOf = (all, changes = {}) => ({
  findings: all.map((each) => ({
    ...describe(each, { region: 'one', isComplete: true, orphanSince: 0, hold: undefined }),
    ...changes,
  })),
});

test('a plan answers only the doubts that it shows', () => {
  const inDoubt = examined(LEAK, NAMESAKE);
  expect([...notCoveredBy(planOf(inDoubt), inDoubt)]).toEqual([]);
  expect(notCoveredBy(planOf(examined(LEAK)), inDoubt).get('load balancer/aa')).toBe(
    'the plan does not show this doubt: shop/web may still use it',
  );
});

test("a pool's last change counts only against a plan that lists parts", () => {
  const now = examined(changed(LEAK, 'pool', { updatedAt: LATER }));
  expect(notCoveredBy(planOf(examined(LEAK)), now).size).toBe(2);
  expect(notCoveredBy(planOf(examined(LEAK), { parts: undefined, doubt: undefined }), now).size).toBe(0);
});
