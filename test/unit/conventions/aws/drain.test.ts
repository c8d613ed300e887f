import { describe, expect, test } from 'vitest';
import { labelled } from '../../../../src/clouds/aws/tags.js';
import { aws } from '../../../../src/conventions/aws/index.js';
import { forecast } from '../../../../src/drain/forecast.js';
import { nameMatch } from '../../../../src/drain/identity.js';
import { examine } from '../../../../src/sweep/examine.js';
import { CLUSTER_ID, EPOCH } from '../../../support/builders.js';
import {
  BACKEND_GROUP,
  changed,
  CLASSIC,
  CLUSTER,
  CLUSTER_TAG,
  CONTROLLERS_NLB,
  group,
  guardOf,
  NODE_RULE,
  NODES,
  rule,
  PROVIDERS_NLB,
  providerTagsOf,
  SCOPE,
  stackOf,
  tagged,
  without,
} from './vpc.js';

const ATTRIBUTES = 'service.beta.kubernetes.io/aws-load-balancer-attributes';
const KEEP = { 'mooring-keep': '' };
const viewOf = (services, records) => ({ services, records, nodes: NODES, objects: new Map(), problems: [] });
const withOnly = (labels, resources) => changed(resources, 'lb', labelled(labels));

/** Whether a drain leaves the Service, once its recorded resources have become these. */
async function isLeft({ service, resources }, now, earlier = []) {
  const records = earlier.map(({ record }) => record);
  const guard = guardOf(service, { isEnding: true, wishes: aws.wishes(service), records });
  await guard.look(resources);
  const present = await guard.look(now);
  const read = { scope: SCOPE, found: now };
  return forecast(
    [present, ...earlier].map((each) => ({ read, present: each })),
    viewOf([service], [guard.record, ...records]),
  ).spared.has(service.uid);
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

  describe.each(PROVIDERS)("a person's own group on %s", (_, made) => {
    const ID = 'sg-0123456789abcdef0';
    const withGroup = (labels) => [
      ...changed(made.resources, 'lb', { uses: ['sg', ID] }),
      group(ID, 'office', 'office', labels),
    ];

    test.each([
      ["has the cluster's tag", CLUSTER_TAG, true],
      ["has the cluster's tag and a Service's", providerTagsOf('other'), true],
      ['has no such tag', {}, false],
    ])('that %s', async (_, labels, expected) => {
      expect(await isLeft(made, withGroup(labels))).toBe(expected);
    });

    test('unless the annotation names it', async () => {
      const extra = { 'service.beta.kubernetes.io/aws-load-balancer-extra-security-groups': ID };
      const service = { ...made.service, annotations: { ...made.service.annotations, ...extra } };
      expect(await isLeft({ ...made, service }, withGroup(CLUSTER_TAG))).toBe(false);
    });
  });

  test.each([
    [
      "has lost its cluster's tag",
      { 'kubernetes.io/service-name': PROVIDERS_NLB.resources[0].labels['kubernetes.io/service-name'] },
    ],
    ['is tagged for another Service', providerTagsOf('other')],
  ])('a kept target group that %s', async (_, labels) => {
    const resources = without(PROVIDERS_NLB.resources, 'rule');
    const made = { ...PROVIDERS_NLB, resources };
    expect(await isLeft(made, resources)).toBe(false);
    expect(await isLeft(made, changed(resources, 'tg', labelled({ ...labels, ...KEEP })))).toBe(true);
  });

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

  const asking = (attributes: string) => ({
    ...CONTROLLERS_NLB,
    service: { ...CONTROLLERS_NLB.service, annotations: { [ATTRIBUTES]: attributes } },
  });

  test.each([
    ['deletion_protection.enabled=true', false],
    ['a=b, deletion_protection.enabled=false, deletion_protection.enabled=True ', false],
    ['deletion_protection.enabled = true', true],
    ['Deletion_Protection.Enabled=true', true],
    ['deletion_protection.enabled=true,deletion_protection.enabled=false', true],
  ])(
    'an NLB whose Service asks for "%s", unless the controller obeys that',
    async (attributes, isMisspelt) => {
      const made = asking(attributes);
      expect(await isLeft(made, made.resources)).toBe(isMisspelt);
      expect(aws.warnings(made.service)).toHaveLength(isMisspelt ? 1 : 0);
    },
  );

  test('an NLB that only an earlier Service of its name asked to keep', async () => {
    const { service, resources } = asking('deletion_protection.enabled=true');
    const earlier = guardOf(service, { wishes: aws.wishes(service) });
    await earlier.look(resources);
    const { observation } = await earlier.afterDeletion(resources);
    const later = {
      ...CONTROLLERS_NLB.service,
      uid: '11111111-c2a2-48f3-91e9-1d7e95d2e6ab',
      createdAt: EPOCH + 1e6,
    };
    expect(await isLeft({ service: later, resources }, resources, [observation])).toBe(true);
  });

  test.each([
    ['backend', KEEP],
    ['from-backend', KEEP],
    ['from-backend', { 'kubernetes.io/cluster/green': 'owned' }],
    ['from-range', KEEP],
  ])('the shared %s with the tags %j', async (id, labels) => {
    const resources = [
      ...changed(CONTROLLERS_NLB.resources, 'lb', { uses: ['sg', 'backend'] }),
      BACKEND_GROUP,
      rule('from-backend', NODE_RULE, { from: 'backend', port: 38732 }),
      rule('from-range', NODE_RULE, { port: 38732 }),
    ];
    const made = { ...CONTROLLERS_NLB, resources };
    expect(await isLeft(made, resources)).toBe(false);
    expect(await isLeft(made, tagged(resources, [id], labels))).toBe(true);
  });

  test("a classic load balancer's rule that someone has described and tagged to keep", async () => {
    const edited = changed(tagged(CLASSIC.resources, ['rule'], KEEP), 'rule', { description: 'needed' });
    expect(await isLeft(CLASSIC, edited)).toBe(true);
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
