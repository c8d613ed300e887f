import { describe, expect, test } from 'vitest';
import type { Resource } from '../../../../src/clouds/cloud.js';
import { readUnits } from '../../../../src/conventions/occm/units.js';

const NAME = 'kube_service_prod_shop_web';
const LEGACY = `a${'2'.repeat(31)}`;

const row = (kind: string, id: string, fields: Partial<Resource>): Resource => ({
  ...{ kind, id, project: 'demo', name: '', description: '' },
  ...fields,
});
const pool = (id: string, fields: Partial<Resource>) =>
  row('pool', id, { parent: 'lb', members: [], ...fields });

const balancerWith = (pools: Resource[], name = NAME, tags = [name]) =>
  readUnits([
    row('load balancer', 'lb', { name, tags }),
    row('listener', 'listener', { name: `listener_0_${name}`.slice(0, 255), parent: 'lb', uses: ['pool'] }),
    ...pools,
  ])[0]!;

describe('the backends of a load balancer and of its listener', () => {
  const backendsWith = (...pools: Resource[]) => {
    const { backends, parts } = balancerWith(pools);
    return [backends, parts[1]!.backends];
  };

  test("are unread while the listener's pool has not been found", () => {
    expect(backendsWith()).toEqual(['unread', 'unread']);
    expect(backendsWith(pool('other', {}))).toEqual(['unread', 'unread']);
  });

  test('are unread while the pool does not say whether it has members', () => {
    expect(backendsWith(pool('pool', { members: undefined }))).toEqual(['unread', 'unread']);
  });

  test('are none if the pool has no members', () => {
    expect(backendsWith(pool('pool', {}))).toEqual([[], []]);
    expect(backendsWith(pool('pool', { members: undefined, backends: [] }))).toEqual([[], []]);
  });
});

describe("a listener's pool", () => {
  const LONG = `kube_service_${'c'.repeat(200)}_shop_${'w'.repeat(34)}`;

  test.each([
    ['a current release', NAME, `pool_1_${NAME}`],
    ['an old release', LEGACY, `pool_${LEGACY}_0`],
    ['a current release, on an old load balancer', LEGACY, `pool_0_${NAME}`],
    ['a release that gave no name', NAME, ''],
    ['a release that named it by its port', NAME, 'TCP_80_pool'],
    ['a rename that is under way', NAME, 'pool_0_kube_service_green_shop_web'],
    ['a cut at the greatest length', LONG, `pool_0_${LONG}`.slice(0, 255)],
  ])("is the controller's under the name from %s", (_, balancer, name) => {
    expect(balancerWith([pool('pool', { name })], balancer).addedTo).toBeUndefined();
  });

  test("is the controller's under the name of a sharer", () => {
    const sharer = 'kube_service_prod_shop_api';
    const pools = [pool('pool', { name: `pool_0_${sharer}` })];
    expect(balancerWith(pools, NAME, [NAME, sharer]).addedTo).toBeUndefined();
  });

  test.each(['keep-this', 'pool_canary', `pool_0_${NAME}-keep`])("is someone's once named %s", (name) => {
    expect(balancerWith([pool('pool', { name })]).addedTo).toContain('a pool');
  });
});

test.each(['pool_canary', 'pool_1_canary', 'TCP_81_pool', ''])(
  'a pool named "%s" that no listener has was added by hand',
  (name) => {
    const pools = [pool('pool', { name: `pool_0_${NAME}` }), pool('extra', { name })];
    expect(balancerWith(pools).addedTo).toContain('a pool');
  },
);

describe('a security group', () => {
  const rule = (port: number, remoteGroup?: string) => ({
    ...{ protocol: 'tcp', ports: [port, port] as const },
    ...{ description: '', remoteGroup },
  });
  const additionTo = (ingressRules: Resource['ingressRules'], ...others: Resource[]) => {
    const name = 'lb-sg-22222222-2222-4222-8222-222222222222-shop-web';
    return readUnits([row('security group', 'ours', { name, ingressRules }), ...others])[0]!.addedTo;
  };

  test.each([5432, 29_999])('has been added to if it opens %i beside a node port', (port) => {
    expect(additionTo([rule(30_001), rule(port)])).toContain('a rule');
    expect(additionTo([rule(50_000), rule(port)])).toContain('a rule');
  });

  test('may open node ports of the default range, or of another', () => {
    expect(additionTo([rule(30_000), rule(32_767)])).toBeUndefined();
    expect(additionTo([rule(30_000), rule(50_000)])).toBeUndefined();
    expect(additionTo([rule(20_000), rule(20_001)])).toBeUndefined();
  });

  test("of an old release may be named by the Nodes' group, for node ports only", () => {
    const old = [rule(80), { ...rule(0), protocol: 'icmp', ports: [3, 4] as const }];
    const naming = (...ports: number[]) =>
      row('security group', 'nodes', { uses: ['ours'], ingressRules: ports.map((at) => rule(at, 'ours')) });
    expect(additionTo(old, naming(30_001))).toBeUndefined();
    expect(additionTo(old, naming(30_001, 5432))).toContain('security group nodes');
    expect(additionTo(old, naming())).toContain('security group nodes');
    expect(additionTo([rule(30_001)], naming(30_001))).toContain('security group nodes');
  });
});
