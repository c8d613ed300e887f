import { expect, test } from 'vitest';
import { isIngressGces } from '../../../src/conventions/gce/index.js';

const NEWER = 'networking.gke.io/load-balancer-type';
const OLDER = 'cloud.google.com/load-balancer-type';

test.each<[Record<string, string>, boolean]>([
  [{}, true],
  [{ [NEWER]: 'Internal' }, false],
  [{ [OLDER]: 'internal' }, false],
  [{ [NEWER]: 'Internal', [OLDER]: 'External' }, false],
  [{ [NEWER]: 'External', [OLDER]: 'Internal' }, true],
  [{ [NEWER]: '', [OLDER]: 'Internal' }, true],
])('with l4-rbs and %j, the controller leaves a Service to ingress-gce: %s', (type, isLeft) => {
  const annotations = { ...type, 'cloud.google.com/l4-rbs': 'enabled' };
  expect(isIngressGces({ finalizers: [], annotations, loadBalancerClass: undefined })).toBe(isLeft);
});
