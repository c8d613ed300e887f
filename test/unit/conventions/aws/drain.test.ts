import { describe, expect, test } from 'vitest';
import { labelled } from '../../../../src/clouds/aws/tags.js';
import { aws } from '../../../../src/conventions/aws/index.js';
import { forecast } from '../../../../src/drain/forecast.js';
import { nameMatch } from '../../../../src/drain/identity.js';
import { examine } from '../../../../src/sweep/examine.js';
import { CLUSTER_ID } from '../../../support/builders.js';
import {
  BACKEND_GROUP,
  changed,
  CLASSIC,
  CLUSTER,
  CLUSTER_TAG,
  CONTROLLERS_NLB,
  group,
  guardOf,
  NODES,
  PROVIDERS_NLB,
  providerTagsOf,
  SCOPE,
  stackOf,
  tagged,
} from './vpc.js';

const KEEP = { 'mooring-keep': '' };
const viewOf = (services, records) => ({ services, records, nodes: NODES, objects: new Map(), problems: [] });
const withOnly = (labels, resources) => changed(resources, 'lb', labelled(labels));

/** Whether a drain leaves the Service, once its recorded resources have become these. */
async function isLeft({ service, resources }, now) {
  const guard = guardOf(service, { isEnding: true });
  await guard.look(resources);
  const present = await guard.look(now);
  const read = { scope: SCOPE, found: now };
  return forecast([{ read, present }], viewOf([service], [guard.record])).spared.has(service.uid);
}

describe('a drain leaves a Service whose controller would delete what is wanted', () => {
  const PROVIDERS = [
    ['a classic load balancer', CLASSIC],
    ["cloud-provider-aws's NLB", PROVIDERS_NLB],
  ] as const;

  test.each([...PROVIDERS, ["the Load Balancer Controller's NLB", CONTROLLERS_NLB]])(
    '%s, if tagged to keep',
    async (_, made) => {
      expect(await isLeft(made, made.resources)).toBe(false);
      expect(await isLeft(made, tagged(made.resources, ['lb'], KEEP))).toBe(true);
    },
  );

  test.each(PROVIDERS)("%s that is tagged to keep, and has lost its cluster's tag", async (_, made) => {
    const labels = {
      ...KEEP,
      'kubernetes.io/service-name': made.resources[0].labels['kubernetes.io/service-name'],
    };
    expect(await isLeft(made, withOnly(labels, made.resources))).toBe(true);
  });

  test.each(PROVIDERS)(
    "%s that has lost every tag, and serves another cluster's instances",
    async (_, made) => {
      const moved = withOnly({}, made.resources).map((each) =>
        each.backends ? { ...each, backends: [{ server: 'i-green', exists: true }] } : each,
      );
      expect(await isLeft(made, moved)).toBe(true);
    },
  );

  test.each([
    ["the Load Balancer Controller's", CONTROLLERS_NLB, providerTagsOf('other')],
    ["cloud-provider-aws's", PROVIDERS_NLB, stackOf('other', 'LoadBalancer')],
  ])("%s NLB that is tagged to keep, and has the other's tags too", async (_, made, labels) => {
    expect(await isLeft(made, tagged(made.resources, ['lb', 'tg', 'sg'], { ...KEEP, ...labels }))).toBe(true);
  });

  test('an NLB whose group is let in by the machines of another cluster of this name', async () => {
    const { resources } = CONTROLLERS_NLB;
    const host = { labels: CLUSTER_TAG, servers: ['i-green'] };
    const theirs = { ...resources[3], id: 'theirs', parent: 'sg-green', host };
    expect(await isLeft(CONTROLLERS_NLB, [...resources, theirs])).toBe(true);
  });
});

test.each([
  ['no instance', [], 'doubtful'],
  ["this cluster's Nodes", ['i-node'], 'moot'],
])('with no Service left and a shared group to delete, a name that is on %s', (_, servers, expected) => {
  const examined = examine({
    ...{ clusterId: CLUSTER_ID, project: SCOPE.project, isClusterGone: false, conventions: [aws] },
    resources: [BACKEND_GROUP, { ...group('sg-nodes', 'nodes', 'nodes', CLUSTER_TAG), servers }],
    clusterNames: { current: CLUSTER, former: [], isEnding: true },
    view: viewOf([], []),
  });
  expect(nameMatch({ names: [CLUSTER], observations: [], stored: [], examined }).is).toBe(expected);
});
