import { describe, expect, test } from 'vitest';
import { Accounts, type AccountFacts } from '../../../src/addresses/account.js';
import { occm } from '../../../src/conventions/occm/index.js';
import { Nodes } from '../../../src/kube/node.js';
import { examine } from '../../../src/sweep/examine.js';
import { BALANCER_ID, CLUSTER_ID, EPOCH, KEEP, service } from '../../support/builders.js';
import {
  ADDRESS,
  balancer,
  changed,
  guardOf,
  LATER,
  MADE_AT,
  NODE_PORT,
  NODES,
  OURS,
  resource,
  WEB,
} from '../ownership/project.js';

const FIP = 'floating IP';
const clusterNames = { current: 'prod', former: [] };

function accountsOf(resources, { services = [], records = [], ...facts }: Record<string, unknown> = {}) {
  const view = {
    services,
    records,
    nodes: new Nodes(NODES),
    objects: new Map(),
    problems: [],
  } as AccountFacts['view'];
  const common = { conventions: [occm], clusterNames, view };
  const unmarked = new Set<never>(resources.filter(({ kind }) => kind === FIP));
  const accounts = new Accounts({ ...common, mode: undefined, isComplete: true, ...facts });
  const project = { clusterId: CLUSTER_ID, project: 'demo', isClusterGone: false };
  return examine({ ...common, ...project, resources: [...resources, NODE_PORT], unmarked })
    .filter((each) => each.resource.kind === FIP && accounts.isInNamespace(each))
    .map((each) => accounts.of(each));
}

const accountOf = (resources, facts = {}) => accountsOf(resources, facts)[0];
const loose = (changes = {}) => [{ ...balancer().at(-1), parent: undefined, ...changes }];
const web = (changes = {}) => ({ services: [{ ...WEB, ...changes }] });

function recordOf(...passes) {
  const guard = guardOf();
  for (const found of passes) guard.pass([...found, NODE_PORT]);
  return guard;
}

describe("a live Service's address", () => {
  test.each([
    ['is released by the controller', {}, {}, 'released', /^released for good with shop\/web$/],
    ['stays if the Service asks', {}, { [KEEP]: 'true' }, 'stays', /asks to keep it/],
    ['is released if the wish is misspelt', {}, { [KEEP]: 'True' }, 'released', /though Mooring would not/],
    ['is released with only the tag', { tags: ['mooring-keep'] }, {}, 'released', /though Mooring would not/],
    ['stays if a person made it', { description: '', tags: [] }, {}, 'stays', /did not make it/],
  ])('%s, with a record or without', (_name, changes, annotations, outcome, outlook) => {
    const resources = changed(balancer(), FIP, changes);
    for (const records of [[], [recordOf(resources).record]]) {
      expect(accountOf(resources, { ...web({ annotations }), records })).toMatchObject({
        ...{ state: 'inUse', services: ['shop/web'], outcome },
        outlook: expect.stringMatching(outlook),
      });
    }
  });

  test("has the guard's verdict, its DNS names, and the later of two creation times", () => {
    const annotations = { 'external-dns.alpha.kubernetes.io/hostname': 'a.example, b.example' };
    const records = [recordOf(balancer()).record];
    expect(accountOf(balancer(), { ...web({ annotations }), records })).toMatchObject({
      ...{ verdict: 'owned', hostnames: ['a.example', 'b.example'] },
      since: new Date(MADE_AT).toISOString(),
    });
    expect(accountOf(balancer(), web({ createdAt: LATER })).since).toBe(new Date(LATER).toISOString());
  });

  test('once detached by hand, is released only by a guard that knows it and may delete', () => {
    const detached = changed(balancer(), FIP, { parent: undefined });
    const records = [recordOf(balancer(), detached).record];
    expect(accountOf(detached, { ...web(), records, mode: 'enforce' }).outcome).toBe('released');
    expect(accountOf(detached, { ...web(), records, mode: 'audit' }).outcome).toBe('stays');
    expect(accountOf(detached, web()).outcome).toBe('stays');
  });

  test('is not said to stay if another controller serves the Service, or if a read failed', () => {
    const unmarked = loose({ description: '', tags: [] });
    expect(accountOf(unmarked, web()).outcome).toBe('stays');
    expect(accountOf(unmarked, web({ loadBalancerClass: 'example.com/lb' })).outcome).toBe('unknown');
    expect(accountOf(unmarked, { ...web(), isComplete: false }).outcome).toBe('unknown');
  });
});

test('a Service that only lists the address in externalIPs has no say in keeping it', () => {
  const other = service({ uid: 'other', name: 'other', isLoadBalancer: false, externalIPs: [ADDRESS] });
  const services = [{ ...WEB, annotations: { [KEEP]: 'true' } }, other];
  expect(accountOf(balancer(), { services }).outcome).toBe('stays');
});

test("an address is not said to stay if only another cluster's Service is on its load balancer", () => {
  const resources = changed(balancer(), 'load balancer', { tags: ['kube_service_green_shop_api'] });
  expect(accountOf(resources).outcome).toBe('unknown');
});

describe('an address that two namespaces share', () => {
  const shared = changed(balancer(), 'load balancer', {
    tags: ['kube_service_prod_shop_web', 'kube_service_prod_bank_api'],
  });
  const api = (annotations = {}) =>
    service({
      uid: 'api',
      namespace: 'bank',
      name: 'api',
      addresses: [ADDRESS],
      annotations: { [BALANCER_ID]: 'aa', ...annotations },
    });

  test('goes with both, and outlives either', () => {
    const services = [WEB, api()];
    expect(accountOf(shared, { services })).toMatchObject({
      services: ['shop/web', 'bank/api'],
      outcome: 'released',
    });
    for (const namespace of ['shop', 'bank'])
      expect(accountOf(shared, { services, namespace }).outcome).toBe('shared');
    expect(accountsOf(shared, { services, namespace: 'other' })).toEqual([]);
  });

  test('stays only if both ask to keep it', () => {
    const keep = { [KEEP]: 'true' };
    expect(accountOf(shared, { services: [WEB, api(keep)] }).outcome).toBe('released');
    expect(accountOf(shared, { services: [{ ...WEB, annotations: keep }, api(keep)] }).outcome).toBe('stays');
  });
});

describe('an address that no Service has', () => {
  const neighbours = (resources) =>
    JSON.parse(JSON.stringify(resources).replaceAll('prod', 'staging').replaceAll(CLUSTER_ID, 'theirs'));

  test.each([
    ['a leak', loose(), 'leaked', 'orphan', 'sweepable'],
    ['a leaked load balancer’s', balancer(), 'leaked', 'orphan', 'sweepable'],
    ['a kept one', loose({ tags: [...OURS, 'mooring-keep'] }), 'kept', 'kept', 'stays'],
    ['a person’s', loose({ description: '', tags: [] }), 'idle', 'borrowed', 'stays'],
    ['a server’s', loose({ description: '', tags: [], parent: NODE_PORT.id }), 'inUse', 'borrowed', 'stays'],
    ['a server’s, tagged', loose({ tags: ['mooring-keep'], parent: NODE_PORT.id }), 'inUse', 'kept', 'stays'],
    ['a neighbour’s', neighbours(balancer()), 'inUse', 'foreign', 'unknown'],
    [
      'one with unread members',
      changed(balancer(), 'pool', { backends: undefined }),
      'unchecked',
      'unknown',
      'unknown',
    ],
  ])('%s', (_name, resources, state, verdict, outcome) => {
    expect(accountOf(resources)).toMatchObject({ state, verdict, outcome, services: [] });
  });

  test('is not called leaked unless everything was read', () => {
    expect(accountOf(loose(), { isComplete: false })).toMatchObject({
      state: 'unchecked',
      verdict: 'unknown',
    });
  });

  test("is no leak while its Service's teardown is under way", () => {
    const guard = recordOf(balancer());
    guard.afterDeletion(loose());
    expect(accountOf(loose(), { records: [guard.record] })).toMatchObject({
      state: 'releasing',
      outcome: 'released',
    });
    expect(accountOf(loose(), { records: [guard.record], mode: 'hold' }).outcome).toBe('stays');
  });

  test("belongs to the namespace that it was made for, unless that is a neighbour's", () => {
    expect(accountsOf(loose(), { namespace: 'shop' })).toMatchObject([{ madeFor: 'shop/web' }]);
    expect(accountsOf(loose(), { namespace: 'sho' })).toEqual([]);
    expect(accountsOf(neighbours(loose()), { namespace: 'shop' })).toEqual([]);
    expect(accountOf(neighbours(loose())).madeFor).toBe('shop/web of cluster staging');
  });
});

test('the work grows with the project, and not with its square', () => {
  /** How often any field of any resource or Service is read. */
  function readsFor(size: number) {
    let reads = 0;
    const counted = (target) => new Proxy(target, { get: (object, key) => (reads++, object[key]) });
    const indexes = Array.from({ length: size }, (_, index) => index);
    const resources = indexes.flatMap((index) => [
      ...balancer({ id: `a${index}`, owner: `web${index}`, address: `served-${index}`, vip: `vip-${index}` }),
      ...loose({ id: `leak-${index}`, address: `leak-${index}` }),
      resource(FIP, `own-${index}`, { address: `own-${index}` }),
    ]);
    const services = indexes.map((index) =>
      service({ uid: `${index}`, name: `web${index}`, addresses: [`served-${index}`], createdAt: EPOCH }),
    );
    expect(accountsOf(resources.map(counted), { services: services.map(counted) })).toHaveLength(3 * size);
    return reads;
  }
  expect(readsFor(200) / readsFor(50)).toBeLessThan(4.1);
});
