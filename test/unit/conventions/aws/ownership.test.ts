import { describe, expect, test } from 'vitest';
import { aws } from '../../../../src/conventions/aws/index.js';
import { Nodes } from '../../../../src/kube/node.js';
import { service } from '../../../support/builders.js';
import {
  BACKEND_GROUP,
  balancer,
  changed,
  CLASSIC,
  CLUSTER,
  CLUSTER_TAG,
  group,
  CONTROLLERS_NLB,
  guardOf,
  NAMED_NLB,
  NODE_RULE,
  ON_NODES,
  PROVIDERS_NLB,
  providerTagsOf,
  rule,
  stackOf,
  sweep,
  tagged,
  targetGroup,
  without,
} from './vpc.js';

const ANOTHER_UID = '99999999-9999-4999-8999-999999999999';
const STRANGER = { server: 'i-green', exists: true };
const ALL = Object.entries({ CLASSIC, PROVIDERS_NLB, CONTROLLERS_NLB, NAMED_NLB });

const each = (resources, verdict: string) => Object.fromEntries(resources.map(({ id }) => [id, verdict]));
const ownedIn = (verdicts) =>
  Object.keys(verdicts)
    .filter((id) => ['owned', 'planned'].includes(verdicts[id]))
    .sort();

/** The verdicts once the Service is deleted, for a guard that saw its resources as they were made. */
async function afterChange({ service, resources }, now, options = {}) {
  const guard = guardOf(service, options);
  await guard.look(resources);
  return (await guard.afterDeletion(now)).verdicts;
}

describe.each(ALL)('%s', (_, made) => {
  const { service: owner, resources } = made;
  const ids = resources.map(({ id }) => id);

  test("is proven by its Service's UID, and by no other", async () => {
    expect(await guardOf(owner).afterDeletion(resources)).toMatchObject({
      verdicts: each(resources, 'owned'),
      next: 'lb',
    });
    expect(
      ownedIn((await guardOf({ ...owner, uid: ANOTHER_UID }).afterDeletion(resources)).verdicts),
    ).toEqual([]);
  });

  test('is proven when its load balancer was deleted before Mooring ever looked', async () => {
    const rest = without(resources, 'lb');
    expect((await guardOf(owner).afterDeletion(rest)).verdicts).toEqual(each(rest, 'owned'));
  });

  test("is a sweep's only by a plan, even with a forged tag of Mooring's, and never while its Service lives", () => {
    expect(sweep(resources)).toEqual(each(resources, 'planned'));
    const forged = tagged(resources, ids, { 'mooring-cluster-11111111-1111-4111-8111-111111111111': '' });
    expect(Object.values(sweep(forged))).not.toContain('owned');
    expect(ownedIn(sweep(resources, [owner]))).toEqual([]);
    expect(ownedIn(sweep(without(resources, 'lb'), [{ ...owner, addresses: [] }]))).toEqual([]);
  });

  test.each([
    ['has the keep tag on its group', (all) => tagged(all, ['sg'], { 'mooring-keep': 'true' })],
    [
      "serves another cluster's instances",
      (all) => all.map((one) => (one.backends ? { ...one, backends: [STRANGER] } : one)),
    ],
    [
      'serves those as well',
      (all) => all.map((one) => (one.backends ? { ...one, backends: [...ON_NODES, STRANGER] } : one)),
    ],
    ['has lost its tags', (all) => changed(all, 'lb', { labels: {}, tags: [] })],
    [
      "has another cluster's tag too",
      (all) => tagged(all, ['lb'], { 'kubernetes.io/cluster/other': 'shared' }),
    ],
    ["has an Ingress's tag", (all) => tagged(all, ['lb'], { 'ingress.k8s.aws/stack': 'shop/web' })],
    ["has a Gateway's tag", (all) => tagged(all, ['lb'], { 'gateway.k8s.aws.nlb/stack': 'shop/web' })],
    ["has Auto Mode's tag", (all) => tagged(all, ['lb'], { 'eks:eks-cluster-name': CLUSTER })],
  ])('stays whole if it %s', async (_, change) => {
    expect(ownedIn(await afterChange(made, change(resources)))).toEqual([]);
    expect(ownedIn(sweep(change(resources)))).toEqual([]);
  });

  test('goes though a terminated instance is still among its targets', async () => {
    const stale = resources.map((one) =>
      one.backends ? { ...one, backends: [{ ...STRANGER, exists: false }] } : one,
    );
    expect(await afterChange(made, stale)).toEqual(each(resources, 'owned'));
  });

  test('under another cluster name is proven only once that name is declared', async () => {
    expect(ownedIn((await guardOf(owner, { current: 'new' }).afterDeletion(resources)).verdicts)).toEqual([]);
    const declared = guardOf(owner, { current: 'new', former: [CLUSTER] });
    expect((await declared.afterDeletion(resources)).verdicts).toEqual(each(resources, 'owned'));
  });

  test('leaves its group, and what lets that in, to another load balancer that has it', async () => {
    const verdicts = await afterChange(made, [...resources, balancer('theirs', 'theirs', {}, ['sg'])]);
    const admitsGroup = resources.filter(
      ({ id, uses }) => id === 'sg' || (id === 'rule' && uses.includes('sg')),
    );
    expect(verdicts).toEqual({ ...each(resources, 'owned'), ...each(admitsGroup, 'shared') });
  });

  test('is not given up while the Nodes cannot be read', async () => {
    const guard = guardOf(owner);
    expect((await guard.afterDeletion(resources, new Nodes([], 'forbidden'))).verdicts).toEqual(
      each(resources, 'unknown'),
    );
    expect((await guard.afterDeletion(resources)).verdicts).toEqual(each(resources, 'owned'));
  });
});

describe.each(ALL.slice(1))('%s', (_, made) => {
  const { service: owner, resources } = made;

  test('stays whole under deletion protection, or if its Service asks for that', async () => {
    const locked = changed(resources, 'lb', { isProtected: true });
    expect(await afterChange(made, locked)).toEqual(each(resources, 'kept'));
    expect(sweep(locked)).toEqual(each(resources, 'kept'));
    expect(await afterChange(made, resources, { wishes: { keepAddress: true } })).toEqual(
      each(resources, 'kept'),
    );
  });

  test('is not judged until its protection has been read', async () => {
    expect(await afterChange(made, changed(resources, 'lb', { isProtected: undefined }))).toEqual(
      each(resources, 'unknown'),
    );
  });

  test("proves nothing once it has the other controller's tags too", async () => {
    const forged = tagged(resources, ['lb', 'tg', 'sg'], {
      ...stackOf(owner.name, 'LoadBalancer'),
      ...providerTagsOf(owner.name),
    });
    expect(ownedIn(await afterChange(made, forged))).toEqual([]);
    expect(ownedIn(sweep(forged))).toEqual([]);
  });

  test('stays once it is tagged for a Service that is yet to be created', async () => {
    const key = Object.keys(resources[0].labels).find((name) => /(stack|service-name)$/.test(name))!;
    for (const ids of [['lb'], ['lb', 'tg']])
      expect(
        ownedIn(
          await afterChange(made, tagged(resources, ids, { [key]: `${owner.namespace}/${owner.name}-2` })),
        ),
      ).toEqual([]);
  });

  test("stays if it forwards to a person's target group, unless its Service named that", async () => {
    const added = [...resources, targetGroup('theirs', 'theirs', {}, 'lb', 8443)];
    expect(ownedIn(await afterChange(made, added))).toEqual([]);
    expect(ownedIn(sweep(added))).toEqual([]);
    expect(await afterChange(made, added, { wishes: { references: ['theirs'] } })).toEqual(
      each(resources, 'owned'),
    );
  });
});

describe("the Load Balancer Controller's", () => {
  const { service: owner, resources } = CONTROLLERS_NLB;

  test('target group is known by its name after its health check has changed', async () => {
    const edited = changed(without(resources, 'lb'), 'tg', { check: { protocol: 'HTTP', interval: 25 } });
    expect((await guardOf(owner).afterDeletion(edited)).verdicts.tg).toBe('owned');
  });

  test('load balancer stays if a namesake in another cluster has put a target group on it, even an empty one', async () => {
    const green = { ...resources[1], id: 'green', name: 'k8s-mylongna-webfront-0123456789', backends: [] };
    expect(ownedIn(await afterChange(CONTROLLERS_NLB, [...resources, green]))).toEqual([]);
  });

  test("load balancer with a chosen name stays once it forwards only to a namesake's target group", async () => {
    const [named, own] = changed(NAMED_NLB.resources, 'lb', { uses: [] });
    const green = { ...own, id: 'green', name: 'k8s-mylongna-local-0123456789', backends: [] };
    expect(ownedIn(await afterChange({ ...NAMED_NLB, resources: [named, own] }, [named, green]))).toEqual([]);
  });

  test('resources stay for a later Service of the same name, which adopts them', async () => {
    const heir = service({ ...owner, uid: ANOTHER_UID, addresses: [], createdAt: owner.createdAt + 1e6 });
    expect(await afterChange(CONTROLLERS_NLB, resources, { others: [heir] })).toEqual(
      each(resources, 'shared'),
    );
  });

  test("load balancer is not another Service's for having that one's name", async () => {
    for (const victim of [CONTROLLERS_NLB, PROVIDERS_NLB]) {
      const squatting = changed(NAMED_NLB.resources, 'lb', {
        name: victim.resources[0].name,
        address: victim.service.addresses[0],
      });
      expect(ownedIn((await guardOf(victim.service).afterDeletion(squatting)).verdicts)).toEqual([]);
    }
  });

  test('load balancer with a chosen name is not proven by its tags and its host name alone', async () => {
    const bare = NAMED_NLB.resources.slice(0, 1);
    expect((await guardOf(NAMED_NLB.service).afterDeletion(bare)).verdicts).toEqual({ lb: 'unproven' });
  });
});

describe("cloud-provider-aws's", () => {
  test.each(['security-groups', 'extra-security-groups'])(
    'group stays, with its rule, once its own Service names it in %s',
    async (suffix) => {
      const id = 'sg-0123456789abcdef0';
      const resources = changed(
        changed(changed(CLASSIC.resources, 'sg', { id }), 'rule', { uses: [id] }),
        'lb',
        { uses: [id] },
      );
      const wishes = aws.wishes(
        service({
          annotations: { [`service.beta.kubernetes.io/aws-load-balancer-${suffix}`]: `sg-11111111, ${id}` },
        }),
      );
      expect(ownedIn(await afterChange({ ...CLASSIC, resources }, resources, { wishes }))).toEqual(['lb']);
      expect(
        ownedIn(await afterChange({ ...CLASSIC, resources }, without(resources, 'lb'), { wishes })),
      ).toEqual([]);
    },
  );

  test.each(ALL.slice(0, 2))("%s stays as far as its cluster's tag says shared", async (_, made) => {
    const shared = (id: string) =>
      tagged(made.resources, [id], { [`kubernetes.io/cluster/${CLUSTER}`]: 'shared' });
    expect(ownedIn(await afterChange(made, shared('lb')))).toEqual([]);
    expect(await afterChange(made, shared('sg'))).toMatchObject({ lb: 'owned', sg: 'borrowed' });
    expect(sweep(shared('sg')).sg).toBe('borrowed');
  });
});

describe('a rule', () => {
  test("is still the Service's after a look during which the controller deleted its target group", async () => {
    const { service: owner, resources } = PROVIDERS_NLB;
    const guard = guardOf(owner);
    await guard.look(resources);
    const halfRead = changed(without(resources, 'lb'), 'tg', { parent: 'lb', backends: undefined });
    expect((await guard.afterDeletion(halfRead)).verdicts).toMatchObject({ tg: 'unknown', rule: 'unknown' });
    expect((await guard.afterDeletion(without(resources, 'lb', 'tg'))).verdicts.rule).toBe('owned');
  });

  test("is not proven on a database's group that has the cluster's tag", async () => {
    const copy = {
      ...PROVIDERS_NLB.resources[3],
      id: 'copy',
      parent: 'sg-database',
      host: { labels: CLUSTER_TAG, servers: ['i-database'] },
    };
    expect(await afterChange(PROVIDERS_NLB, [...PROVIDERS_NLB.resources, copy])).toMatchObject({
      rule: 'owned',
      copy: 'unproven',
    });
  });

  test('is proven on the group of a Pod that is a Node of its own, as on Fargate', async () => {
    const resources = changed(CONTROLLERS_NLB.resources, 'rule', {
      host: { labels: {}, servers: [], addresses: ['10.0.0.4'] },
    });
    expect((await guardOf(CONTROLLERS_NLB.service).afterDeletion(resources)).verdicts).toEqual(
      each(resources, 'owned'),
    );
  });

  test("stays for a later Service's target group on the same node port, or another cluster's", async () => {
    const { resources } = PROVIDERS_NLB;
    const reusing = (labels) => [...resources, targetGroup('later', 'later', labels, 'its-lb', 53764)];
    expect((await afterChange(PROVIDERS_NLB, reusing(providerTagsOf('later')))).rule).toBe('shared');
    expect(sweep(reusing({})).rule).toBe('shared');
    expect((await afterChange(PROVIDERS_NLB, reusing({ 'kubernetes.io/cluster/other': 'owned' }))).rule).toBe(
      'shared',
    );
  });

  test.each(ALL.slice(0, 3))(
    "of %s is not proven on a group that is no node's, nor once it is edited",
    async (_, made) => {
      const original = made.resources.at(-1);
      const copied = [
        ...made.resources,
        { ...original, id: 'copy', parent: 'sg-database', host: { labels: {}, servers: ['i-database'] } },
      ];
      expect(await afterChange(made, copied)).toMatchObject({ rule: 'owned', copy: 'unproven' });
      expect(ownedIn(sweep(copied))).not.toContain('copy');
      for (const edit of [{ name: 'tcp 22 from 192.0.2.0/24 on sg-nodes' }, { description: 'for the VPN' }])
        expect(await afterChange(made, changed(made.resources, 'rule', edit))).toMatchObject({
          lb: 'owned',
          rule: 'borrowed',
        });
    },
  );

  test('waits with its group while any interface has that group', async () => {
    const lingering = changed(without(CLASSIC.resources, 'lb'), 'sg', {
      holders: ['network interface eni-1'],
    });
    const guard = guardOf(CLASSIC.service);
    expect(await guard.afterDeletion(lingering)).toMatchObject({
      verdicts: { rule: 'owned', sg: 'owned' },
      next: undefined,
    });
    expect((await guard.afterDeletion(without(CLASSIC.resources, 'lb'))).next).toBe('rule');
  });

  test('stays with a group that another Service names', async () => {
    const resources = changed(
      changed(without(CLASSIC.resources, 'lb'), 'sg', { id: 'sg-0123456789abcdef0' }),
      'rule',
      { uses: ['sg-0123456789abcdef0'] },
    );
    const others = [
      service({
        annotations: {
          'service.beta.kubernetes.io/aws-load-balancer-security-groups': 'sg-0123456789abcdef0',
        },
      }),
    ];
    expect((await guardOf(CLASSIC.service, { others }).afterDeletion(resources)).verdicts).toEqual(
      each(resources, 'shared'),
    );
  });
});

describe('a group that a Service asks for by name', () => {
  const { service: owner, resources } = CONTROLLERS_NLB;
  const { id, name, description, labels } = resources[2];
  const left = [group(id, name, description, { ...labels, Name: 'Front door' })];
  const asking = (value: string) =>
    aws.interpret!(
      service({ annotations: { 'service.beta.kubernetes.io/aws-load-balancer-security-groups': value } }),
    );

  test.each([
    ['another', 'owned'],
    [' Front door ,sg-11111111', 'shared'],
    [`another, ${name}`, 'shared'],
  ])('is, for another Service that asks for "%s", %s', async (value, verdict) => {
    const others = [asking(value)];
    expect((await guardOf(owner, { others }).afterDeletion(left)).verdicts).toEqual({ sg: verdict });
    expect(sweep(left, others).sg === 'shared').toBe(verdict === 'shared');
  });

  test.each([name, 'Front door'])('stays once its own Service asks for "%s"', async (value) => {
    const wishes = aws.wishes(asking(value));
    expect((await guardOf(owner, { wishes }).afterDeletion(left)).verdicts).toEqual({ sg: 'borrowed' });
  });
});

describe('what all Services share', () => {
  const shared = [
    BACKEND_GROUP,
    rule('from-backend', NODE_RULE, { from: 'backend', port: 30000 }),
    rule('from-range', NODE_RULE, { port: 30001 }),
    rule('mtu', 'kubernetes.io/rule/nlb/mtu', { port: 3, protocol: 'icmp' }),
  ];
  const inDrain = async (resources) =>
    (await guardOf(CLASSIC.service, { isEnding: true }).afterDeletion(resources)).verdicts;

  test.each(['backend', 'from-backend', 'from-range', 'mtu'])(
    '%s stays once it is tagged for another cluster',
    async (id) => {
      expect((await inDrain(shared))[id]).toBe('owned');
      const verdicts = await inDrain(tagged(shared, [id], { 'kubernetes.io/cluster/staging': 'owned' }));
      expect(['shared', 'borrowed']).toContain(verdicts[id]);
    },
  );

  test('goes only in a drain', async () => {
    expect((await guardOf(CLASSIC.service).afterDeletion(shared)).verdicts).toEqual({});
    expect(sweep(shared)).toEqual(each(shared, 'shared'));
    expect(await inDrain(shared)).toEqual(each(shared, 'owned'));
  });

  test('stays even then while anything uses it', async () => {
    const ingress = { 'elbv2.k8s.aws/cluster': CLUSTER, 'ingress.k8s.aws/stack': 'shop/web' };
    const users = [
      balancer('alb', 'alb', ingress, ['backend'], 'application'),
      targetGroup('its', 'its', ingress, 'alb', 80),
      PROVIDERS_NLB.resources[3],
    ];
    expect(await inDrain([...shared, ...users])).toEqual(each(shared, 'shared'));
  });

  test("stays while machines that are no Nodes here bear the cluster's name", async () => {
    const nodesGroup = (servers) => ({
      ...group('sg-named', 'nodes', 'nodes', { [`kubernetes.io/cluster/${CLUSTER}`]: '' }),
      servers,
    });
    expect(await inDrain([...shared, nodesGroup(['i-node'])])).toEqual(each(shared, 'owned'));
    for (const servers of [['i-theirs'], ['i-node', 'i-theirs']]) {
      const onThose = shared.map((one) => ('host' in one ? { ...one, host: { ...one.host, servers } } : one));
      expect(ownedIn(await inDrain([...onThose, nodesGroup(servers)]))).toEqual([]);
    }
  });

  test("stays on a group that another cluster's nodes have too", async () => {
    const host = {
      labels: { [`kubernetes.io/cluster/${CLUSTER}`]: 'shared', 'kubernetes.io/cluster/other': 'shared' },
      servers: ['i-node'],
    };
    const verdicts = await inDrain(shared.map((one) => ('host' in one ? { ...one, host } : one)));
    expect(verdicts).toMatchObject({ 'from-range': 'shared', mtu: 'shared' });
  });
});
