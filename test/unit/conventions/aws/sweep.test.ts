import { expect, test } from 'vitest';
import { Accounts } from '../../../../src/addresses/account.js';
import { aws } from '../../../../src/conventions/aws/index.js';
import { Nodes } from '../../../../src/kube/node.js';
import { examine } from '../../../../src/sweep/examine.js';
import { CLUSTER_ID } from '../../../support/builders.js';
import {
  BACKEND_GROUP,
  balancer,
  changed,
  CLUSTER,
  CLUSTER_TAG,
  CONTROLLERS_NLB,
  group,
  SCOPE,
  without,
} from './vpc.js';

const view = { services: [], records: [], nodes: new Nodes([]), objects: new Map(), problems: [] };
const facts = { view, conventions: [aws], clusterNames: { current: CLUSTER, former: [] } };
const examined = (more) =>
  examine({ ...facts, clusterId: CLUSTER_ID, project: SCOPE.project, isClusterGone: false, ...more });

test.each([true, false])(
  'of a cluster that is called gone, what has no targets stays while machines bear its name: %s',
  (isOnMachines) => {
    const resources = [
      ...changed(without(CONTROLLERS_NLB.resources, 'rule'), 'tg', { backends: [] }),
      BACKEND_GROUP,
      { ...group('sg-nodes', 'nodes', 'nodes', CLUSTER_TAG), isOnMachines },
    ];
    const orphans = examined({ resources, isClusterGone: true, goneNames: [CLUSTER] }).filter(
      ({ verdict }) => verdict === 'owned',
    );
    expect(orphans.map(({ resource }) => resource.id).sort()).toEqual(isOnMachines ? [] : ['lb', 'sg', 'tg']);
  },
);

test("nobody is told that an Ingress's load balancer stays, whatever its tags", () => {
  const labels = {
    'mooring-keep': '',
    'elbv2.k8s.aws/cluster': CLUSTER,
    'ingress.k8s.aws/stack': 'shop/web',
  };
  const resources = [balancer('lb', 'k8s-shop-web-0123456789', labels, [], 'application')];
  const [finding] = examined({ resources, unmarked: new Set(resources) });
  const { outcome, outlook } = new Accounts({ ...facts, mode: 'enforce', isComplete: true }).of(finding);
  expect([outcome, outlook]).toEqual(['unknown', expect.stringContaining('goes with an Ingress')]);
});
