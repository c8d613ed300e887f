import { expect, test } from 'vitest';
import { controllerFailure } from '../../../src/admin/controller-failure.js';

const event = (reason: string, message = '') => ({ time: 'then', type: '', from: '', reason, message });
const failed = (cause: string) => event('SyncLoadBalancerFailed', `Error syncing load balancer: ${cause}`);

test('the latest failure counts, until an attempt succeeds', () => {
  const events = [failed('old'), event('EnsuredLoadBalancer'), failed('new'), event('EnsuringLoadBalancer')];
  expect(controllerFailure(events)).toEqual({ time: 'then', message: 'new', isQuota: false });
  expect(controllerFailure([...events, event('EnsuredLoadBalancer')])).toBeNull();
  expect(controllerFailure([...events, event('DeletedLoadBalancer')])).toBeNull();
  expect(controllerFailure([])).toBeNull();
});

test.each([
  [`{"type": "OverQuota", "message": "Quota exceeded for resources: ['floatingip']."}`, true],
  ['Quota has been met for resources: Load Balancer', true],
  ["googleapi: Error 403: Quota 'STATIC_ADDRESSES' exceeded. Limit: 8.0 in region us-central1.", true],
  ['no subnet for service shop/quota-exceeded', false],
])('%s is a quota: %s', (cause, isQuota) => {
  expect(controllerFailure([failed(cause)])?.isQuota).toBe(isQuota);
});
