import { describe, expect, test } from 'vitest';
import type { Resource } from '../../../src/clouds/cloud.js';
import { capo } from '../../../src/conventions/capo.js';
import { Nodes } from '../../../src/kube/node.js';
import { examine } from '../../../src/sweep/examine.js';
import { findRunaways } from '../../../src/sweep/runaway.js';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const [API, BASTION, DUPLICATE] = ['192.0.2.1', '192.0.2.2', '192.0.2.3'];

const address = (ip: string, more: Partial<Resource> = {}): Resource => ({
  ...{
    kind: 'floating IP',
    id: `id-${ip}`,
    project: 'demo',
    name: '',
    address: ip,
    tags: [],
    createdAt: NOW,
  },
  description: 'Created by cluster-api-provider-openstack cluster team-a-web',
  ...more,
});

const cluster = (version: string, content: object, metadata: object = {}) => ({
  apiVersion: `infrastructure.cluster.x-k8s.io/${version}`,
  kind: 'OpenStackCluster',
  metadata: {
    namespace: 'team-a',
    name: 'infra',
    labels: { 'cluster.x-k8s.io/cluster-name': 'web' },
    ...metadata,
  },
  ...content,
});

function cases(clusters: object[], resources: Resource[]) {
  const view = {
    services: [],
    records: [],
    nodes: new Nodes([]),
    problems: [],
    objects: new Map([[capo.sources![0], clusters]]),
  };
  return examine({
    clusterId: 'ours',
    project: 'demo',
    conventions: [capo],
    clusterNames: { current: undefined, former: [] },
    isClusterGone: false,
    resources,
    view,
  });
}

const orphans = (clusters: object[], resources: Resource[]) =>
  cases(clusters, resources).flatMap(({ verdict, resource }) =>
    verdict === 'owned' ? resource.address : [],
  );

describe("the API server's detached address is spared, and makes the other a duplicate, when recorded as", () => {
  const balancer = { ip: API };
  test.each([
    ...['v1alpha3', 'v1alpha4', 'v1alpha5', 'v1alpha6'].map(
      (version) => [version, { status: { network: { apiServerLoadBalancer: balancer } } }] as const,
    ),
    ['v1alpha7', { status: { apiServerLoadBalancer: balancer } }],
    ['v1beta1', { status: { apiServerLoadBalancer: balancer } }],
    ['v1beta1', { spec: { apiServerFloatingIP: API } }],
    ['v1beta1', { spec: { controlPlaneEndpoint: { host: API } } }],
    ['v1beta2', { status: { apiServerManagedLoadBalancer: balancer } }],
    ['v1beta2', { spec: { apiServer: { floatingIP: API } } }],
  ])('%s %j', (version, content) => {
    expect(orphans([cluster(version, content)], [address(API), address(DUPLICATE)])).toEqual([DUPLICATE]);
  });
});

describe('nothing is a duplicate when', () => {
  const working = [address(API, { parent: 'port' }), address(DUPLICATE)];
  const withBastion = [address(BASTION, { parent: 'port' }), address(API)];
  const bastion = { floatingIP: BASTION };
  const plain = cluster('v1beta1', {});

  test('(with none of these, there is one)', () => expect(orphans([plain], working)).toEqual([DUPLICATE]));
  test.each([
    ['the cluster is unseen', [], working],
    [
      'it is paused by annotation',
      [cluster('v1beta1', {}, { annotations: { 'cluster.x-k8s.io/paused': '' } })],
      working,
    ],
    [
      'it says that it is paused',
      [cluster('v1beta2', { status: { conditions: [{ type: 'Paused', status: 'True' }] } })],
      working,
    ],
    ['no sibling is attached or recorded', [plain], [address(API), address(DUPLICATE)]],
    ['only the bastion is attached, by status', [cluster('v1beta1', { status: { bastion } })], withBastion],
    ['only the bastion is attached, by spec', [cluster('v1beta1', { spec: { bastion } })], withBastion],
    [
      'only the bastion is attached, in v1alpha6',
      [cluster('v1alpha6', { spec: { bastion: { instance: bastion } } })],
      withBastion,
    ],
    [
      'a DNS name may point at it',
      [cluster('v1beta1', { spec: { controlPlaneEndpoint: { host: 'api.example.com' } } })],
      working,
    ],
    [
      'two clusters give the same description',
      [
        plain,
        cluster('v1beta1', {}, { namespace: 'team', labels: { 'cluster.x-k8s.io/cluster-name': 'a-web' } }),
      ],
      working,
    ],
  ])('%s', (_when, clusters, resources) => expect(orphans(clusters, resources)).toEqual([]));
});

describe('allocation', () => {
  const quota = { kind: 'floating IP', used: 40, limit: 50 };
  const runaways = (...minutesAgo: number[]) => {
    const loose = minutesAgo.map((ago, index) =>
      address(`192.0.2.${index}`, { createdAt: NOW - ago * 60_000 }),
    );
    return findRunaways(cases([], loose), quota, NOW);
  };

  test('runs away at three loose addresses in an hour, even for an unseen cluster', () => {
    expect(runaways(30, 20, 10)).toMatchObject([
      { count: 3, perHour: 6, quotaGoneAt: '2030-01-01T01:40:00.000Z' },
    ]);
  });
  test('that has stopped is no runaway', () => expect(runaways(90, 80, 70, 20, 10)).toEqual([]));
});
