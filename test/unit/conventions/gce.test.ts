import { expect, test } from 'vitest';
import { HTTP_HEALTH_CHECK } from '../../../src/clouds/gce/kinds.js';
import { gce, isIngressGces } from '../../../src/conventions/gce/index.js';
import { Nodes } from '../../../src/kube/node.js';
import { controllerRelease, leavingOf } from '../../../src/ownership/fate.js';
import { service } from '../../support/builders.js';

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

test.each([
  ['k8s-0123456789abcdef-node', 'WithService'],
  ['k8s-fedcba9876543210-node', undefined],
])(
  'the controller deletes the node check %s whatever its description, if it has this ID: %s',
  (name, release) => {
    const check = { kind: HTTP_HEALTH_CHECK, id: '1', project: 'demo', name, description: 'mine now' };
    const names = { current: '0123456789abcdef', former: [] };
    const [unit] = gce({ project: 'demo', networkProject: 'demo', region: 'one' }).read([check], {
      names,
      nodes: new Nodes([]),
      objects: () => [],
    });
    const assessed = { unit, part: unit.parts[0], users: [], placement: {}, evidence: {} };
    expect(controllerRelease(assessed, leavingOf([service()], []))).toBe(release);
  },
);
