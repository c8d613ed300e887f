import { describe, expect, test } from 'vitest';
import { aws } from '../../../../src/conventions/aws/index.js';
import { asWatched, forecast } from '../../../../src/drain/forecast.js';
import { gather } from '../../../../src/guard/gather.js';
import { observe } from '../../../../src/guard/observation.js';
import { snapshotOf } from '../../../../src/guard/snapshot.js';
import { EPOCH, settings } from '../../../support/builders.js';
import { outcomes } from '../../drain/cluster.js';
import {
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
  rule,
  SCOPE,
  tagged,
} from './vpc.js';

const KEEP = { 'mooring-keep': '' };
const OFFICE = 'sg-0123456789abcdef0';
const office = (labels) => group(OFFICE, 'office', 'office', labels);

const WEB = CLASSIC.service;
const API = { ...WEB, name: 'api', uid: '11111111-2222-4333-4444-555555555555', addresses: ['api.elb'] };
const APIS_NAME = 'a1111111122224333444455555555555';
const balancerOfApi = (uses: string[]) =>
  tagged(
    [{ ...CLASSIC.resources[0], id: 'api', name: APIS_NAME, address: 'api.elb', uses }],
    ['api'],
    providerTagsOf('api'),
  )[0];
const groupOfApi = (labels = {}) =>
  group(
    'sg-api',
    `k8s-elb-${APIS_NAME}`,
    `Security group for Kubernetes ELB ${APIS_NAME} (${API.namespace}/api)`,
    { ...CLUSTER_TAG, ...labels },
  );

const alsoIn = ({ resources }, id: string) => changed(resources, 'lb', { uses: ['sg', id] });
const naming = (service, suffix: string, value: string) => ({
  ...service,
  annotations: { [`service.beta.kubernetes.io/aws-load-balancer-${suffix}`]: value },
});

/** A drain's plan for these Services, with their records in this order. Those in `gone` have only their records left. */
async function plan(all, resources, gone: object[] = []) {
  const records: object[] = [];
  for (const service of all) {
    const guard = guardOf(service, { wishes: aws.wishes(service) });
    await guard.look(resources);
    if (gone.includes(service)) await guard.afterDeletion(resources);
    records.push(guard.record);
  }
  const services = all
    .filter((service) => !gone.includes(service))
    .map((service) => ({ ...service, asksFor: aws.wishes(service).references }));
  const view = { services, records, nodes: NODES, objects: new Map(), problems: [] };
  const now = EPOCH + 2e6;
  const cluster = asWatched(view, 0, now);
  const clusterNames = { current: CLUSTER, former: [], isEnding: true };
  const reader = snapshotOf(
    { scope: SCOPE, clockOffset: () => 0, withBackends: async (each) => each },
    resources,
  );
  const cases = await Promise.all(
    records.map(async (record) => {
      const target = { record, cluster, convention: aws, clusterNames };
      const read = await gather(reader, target);
      return { read, present: observe({ ...target, settings: settings(), now }, read) };
    }),
  );
  const { items, spared } = forecast(cases, view);
  return {
    left: services.filter(({ uid }) => spared.has(uid)).map(({ name }) => name),
    outcomes: outcomes({ items }),
  };
}

describe('a group that was made for an earlier Service, and is now on this load balancer', () => {
  const managed = (labels) =>
    group('sg-api', 'k8s-mylongna-other-16313770dd', '[k8s] Managed SecurityGroup for LoadBalancer', {
      ...CLUSTER_TAG,
      ...labels,
    });

  describe.each([
    ["a classic load balancer's", CLASSIC, (labels) => [groupOfApi(labels)]],
    [
      'one that still has its node rule',
      CLASSIC,
      (labels) => [groupOfApi(labels), rule('old', '', { from: 'sg-api' })],
    ],
    ["an NLB's", PROVIDERS_NLB, (labels) => [managed(labels)]],
  ])('%s', (_, made, leftOver) => {
    const planWith = (labels) => plan([made.service], [...alsoIn(made, 'sg-api'), ...leftOver(labels)]);

    test('holds the Service back if it is kept', async () => {
      expect(await planWith(KEEP)).toMatchObject({
        left: [made.service.name],
        outcomes: { 'sg-api': 'stays' },
      });
    });

    test("is otherwise the controller's to delete, and not Mooring's", async () => {
      expect(await planWith({})).toMatchObject({ left: [], outcomes: { 'sg-api': 'leftToController' } });
    });
  });

  test("holds it back though the earlier Service's load balancer has leaked, and has it too", async () => {
    const resources = [...alsoIn(CLASSIC, 'sg-api'), balancerOfApi(['sg-api']), groupOfApi(KEEP)];
    expect((await plan([API, WEB], resources, [API])).left).toEqual([WEB.name]);
  });
});

describe("a person's group with the cluster's tag", () => {
  const resources = [...alsoIn(CLASSIC, OFFICE), office({ ...CLUSTER_TAG, ...KEEP })];

  test.each([
    ['first', [API, WEB]],
    ['last', [WEB, API]],
  ])(
    'holds the Service back when a leaked load balancer has it too, whose record comes %s',
    async (_, all) => {
      const withLeak = [...resources, balancerOfApi(['sg-api', OFFICE]), groupOfApi()];
      expect((await plan(all, withLeak, [API])).left).toEqual([WEB.name]);
    },
  );

  test.each([
    [`sg-0fedcba9876543210 , ${OFFICE}`, []],
    [`sg-0fedcba9876543210 ${OFFICE}`, [WEB.name]],
    [`"${OFFICE}"`, [WEB.name]],
    [OFFICE.toUpperCase(), [WEB.name]],
  ])('is safe only where the controller reads its ID in the annotation: %s', async (value, left) => {
    expect((await plan([naming(WEB, 'extra-security-groups', value)], resources)).left).toEqual(left);
  });

  test("stays if the annotation names it, even with a Service's tag", async () => {
    const copied = [...alsoIn(CLASSIC, OFFICE), office(providerTagsOf(WEB.name))];
    expect(await plan([naming(WEB, 'extra-security-groups', OFFICE)], copied)).toMatchObject({
      left: [],
      outcomes: { [OFFICE]: 'stays' },
    });
  });
});

describe("the node rule for a person's group that two classic load balancers have", () => {
  const [web, api] = [WEB, API].map((service) => naming(service, 'security-groups', OFFICE));
  const common = [
    { ...CLASSIC.resources[0], uses: [OFFICE] },
    office({}),
    rule('rule', '', { from: OFFICE }),
  ];
  const resources = [...common, balancerOfApi([OFFICE])];

  test('holds nothing back if both go', async () => {
    expect(await plan([web, api], resources)).toEqual({
      left: [],
      outcomes: { lb: 'toRelease', api: 'toRelease' },
    });
  });

  test.each([
    ['it', 'rule'],
    ['one load balancer', 'api'],
  ])('holds both Services back if %s is kept', async (_, id) => {
    expect(await plan([web, api], tagged(resources, [id], KEEP))).toMatchObject({
      left: [WEB.name, API.name],
      outcomes: { rule: 'stays' },
    });
  });

  test("holds nothing back for another controller's load balancer", async () => {
    const theirs = changed(CONTROLLERS_NLB.resources, 'lb', { id: 'nlb', uses: [OFFICE] })[0];
    expect((await plan([web], [...common, theirs])).left).toEqual([]);
  });

  test("holds nothing back on a group without the cluster's tag, which the controller leaves alone", async () => {
    const elsewhere = changed(resources, 'rule', { host: { labels: {}, servers: ['i-database'] } });
    expect((await plan([web, api], tagged(elsewhere, ['rule'], KEEP))).left).toEqual([]);
  });
});

describe("a person's rule that lets all traffic in", () => {
  const theirs = (from: string) => rule('theirs', 'for the bastion', { from });
  const SECOND = 'sg-0fedcba9876543210';

  test.each([
    ['security-groups', OFFICE, [WEB.name]],
    ['security-groups', `${SECOND},${OFFICE}`, [WEB.name]],
    ['extra-security-groups', OFFICE, []],
  ])(
    'holds the Service back unless the controller made a group of its own: %s=%s',
    async (suffix, value, left) => {
      const resources = [...alsoIn(CLASSIC, OFFICE), office({}), theirs(OFFICE)];
      expect(await plan([naming(WEB, suffix, value)], resources)).toMatchObject({
        left,
        outcomes: { theirs: 'stays' },
      });
    },
  );

  test('holds it back on any group at all, if it is for the group that the controller deletes', async () => {
    const onDatabase = {
      ...theirs('sg'),
      parent: 'sg-database',
      host: { labels: {}, servers: ['i-database'] },
    };
    expect((await plan([WEB], [...CLASSIC.resources, onDatabase])).left).toEqual([WEB.name]);
  });
});
