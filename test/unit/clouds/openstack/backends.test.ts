import { describe, expect, onTestFinished, test } from 'vitest';
import { CloudError, type Search } from '../../../../src/clouds/cloud.js';
import {
  LISTENER,
  LOAD_BALANCER,
  POOL,
  PORT,
  SECURITY_GROUP,
} from '../../../../src/clouds/openstack/kinds.js';
import { openClient } from '../../../support/openstack/client.js';
import { connectToSimulator, read } from '../../../support/openstack/lab.js';
import { startScriptedCloud, type Answer } from '../../../support/openstack/scripted-cloud.js';

async function setUp(...options: Parameters<typeof connectToSimulator>) {
  const connected = await connectToSimulator(...options);
  const { user, gateway } = connected;
  const balancer = await user.createLoadBalancer();
  const poolId = (await user.addListener(balancer.id, 80)).default_pool_id!;
  const memberReads = () => gateway.calls.filter(({ path }) => path.endsWith('/members')).length;
  return { ...connected, balancer, poolId, memberReads };
}

describe.each([{}, { ignoreFilters: true }, { lbaas: 'neutron-lbaas' as const }])('with %j', (options) => {
  test('searches lead from a port to its load balancer, its pool and its members', async () => {
    const { user, session, balancer, poolId } = await setUp(options);
    await user.addListener((await user.createLoadBalancer()).id, 80);

    expect(
      await session.search({ kind: LOAD_BALANCER, field: 'uses', value: balancer.vip_port_id }),
    ).toMatchObject([{ id: balancer.id, subnets: [balancer.vip_subnet_id], failed: undefined }]);
    const pools = await session.search({ kind: POOL, field: 'parent', value: balancer.id });
    expect(pools).toMatchObject([{ id: poolId, parent: balancer.id }]);
    expect((await session.withBackends(pools[0]!)).backends).toMatchObject([
      { address: '10.0.0.9', port: 30000 },
    ]);
  });

  test('a port is found by each of its addresses, and by its security group', async () => {
    const { lab, user, session } = await connectToSimulator(options);
    const group = await user.securityGroups.create({ name: 'own' });
    const fixed_ips = [{ ip_address: '10.0.3.1' }, { ip_address: '10.0.3.2' }];
    const { id } = await user.createPort({ fixed_ips, security_groups: [group.id] });
    const { subnetId } = lab.accounts.demo;
    const port = { id, address: '10.0.3.1', otherAddresses: ['10.0.3.2'], subnets: [subnetId, subnetId] };

    const searches: [Search['field'], string][] = [
      ['address', '10.0.3.1'],
      ['address', '10.0.3.2'],
      ['uses', group.id],
    ];
    for (const [field, value] of searches)
      expect(await session.search({ kind: PORT, field, value })).toMatchObject([port]);
  });
});

describe('the members of a pool', () => {
  test('are read once, also across logins, and again when they change', async () => {
    const { lab, user, cloud, clock, session, balancer, poolId, memberReads } = await setUp();
    const first = await session.withBackends(await read(session, POOL, poolId));

    clock.advance(3_600_000);
    const renewed = await cloud.connect();
    expect(renewed).not.toBe(session);
    expect(await renewed.withBackends((await renewed.list(POOL))[0]!)).toEqual(first);
    expect(memberReads()).toBe(1);

    const subnet = lab.accounts.demo.subnetId;
    const member = { name: 'node-2', address: '10.0.2.2', protocol_port: 30001, subnet_id: subnet };
    const { created_at } = await user.members(poolId).create(member);
    await user.settled(balancer.id);
    await user.members(poolId).delete(first.members![0]!);
    await user.settled(balancer.id);
    expect((await renewed.withBackends(await read(renewed, POOL, poolId))).backends).toEqual([
      { name: 'node-2', address: '10.0.2.2', port: 30001, subnet, createdAt: Date.parse(`${created_at}Z`) },
    ]);
  });

  test('cost no request when there are none', async () => {
    const { user, session, balancer, poolId, memberReads } = await setUp();
    await user.members(poolId).delete((await read(session, POOL, poolId)).members![0]!);
    await user.settled(balancer.id);
    expect((await session.withBackends(await read(session, POOL, poolId))).backends).toEqual([]);
    expect(memberReads()).toBe(0);
  });

  test('are forgotten once a listing lacks the pool, which then has none', async () => {
    const { user, session, balancer, poolId } = await setUp();
    const pool = await read(session, POOL, poolId);
    await session.withBackends(pool);
    await user.deleteLoadBalancer(balancer.id);
    expect((await session.withBackends(pool)).backends).toHaveLength(1);
    await session.list(POOL);
    expect((await session.withBackends(pool)).backends).toEqual([]);
  });

  test.each<[string, Answer]>([
    ['a 404 for another pool', { status: 404, body: { faultstring: 'Pool other not found.' } }],
    ["a proxy's 404", { status: 404, body: '<html></html>' }],
    ['a 503', { status: 503 }],
    ['a member with no address', { body: { members: [{ id: 'm' }] } }],
  ])('are unknown after %s, and read again', async (_, answer) => {
    const { server, session } = await scripted();
    const pool = { kind: POOL, id: 'p', project: 'ours', name: '', description: '', members: ['m'] };
    server.answer = () => answer;
    await expect(session.withBackends(pool)).rejects.toThrow(CloudError);
    server.answer = () => ({ body: { members: [{ id: 'm', address: '10.0.0.1' }] } });
    expect((await session.withBackends(pool)).backends).toMatchObject([{ address: '10.0.0.1' }]);
  });

  test('are unknown after a 404 while the pool is there', async () => {
    const { gateway, session, poolId } = await setUp();
    gateway.inject(({ path }) => path.endsWith('/members'), { kind: 'status', status: 404 });
    await expect(session.withBackends(await read(session, POOL, poolId))).rejects.toThrow('HTTP 404');
  });

  test('are read where the pool names neither them nor its load balancer', async () => {
    const { server, session } = await scripted();
    const members = [{ id: 'm', address: '10.0.0.1' }];
    server.answer = () => ({ body: { pool: { id: 'p', tenant_id: 'ours' }, members } });
    expect(await session.withBackends(await read(session, POOL, 'p'))).toMatchObject({
      parent: undefined,
      backends: [{ address: '10.0.0.1' }],
    });
  });
});

async function scripted() {
  const server = await startScriptedCloud();
  return { server, session: await (await openClient(server.cloudConf)).cloud.connect() };
}

test('a Neutron that cannot filter ports by security group is asked for them all', async () => {
  const { server, session } = await scripted();
  const ports = ['a', 'b'].map((id) => ({ id, tenant_id: 'ours', security_groups: [`of-${id}`] }));
  server.answer = ({ url }) =>
    url.searchParams.has('security_groups') ? { status: 400 } : { body: { ports } };
  expect(await session.search({ kind: PORT, field: 'uses', value: 'of-b' })).toMatchObject([{ id: 'b' }]);
});

test('a listener tells of an L7 policy, and a load balancer of its failure', async () => {
  const { lab, user, session, balancer } = await setUp();
  const [listener] = await session.list(LISTENER);
  expect(listener?.otherUse).toBeUndefined();

  onTestFinished(lab.fail(balancer.id));
  await user.session.call('load-balancer', 'POST', '/v2/lbaas/l7policies', {
    l7policy: { listener_id: listener?.id, action: 'REJECT' },
  });
  await user.settled(balancer.id);
  expect(await session.list(LISTENER)).toMatchObject([{ otherUse: 'an L7 policy' }]);
  expect(await session.list(LOAD_BALANCER)).toMatchObject([{ failed: 'ERROR' }]);
});

test('a security group tells what it lets in, and not what it lets out', async () => {
  const { user, session } = await connectToSimulator();
  const { id } = await user.securityGroups.create({ name: 'own' });
  for (const rule of [
    { protocol: 'TCP', port_range_min: 80, port_range_max: 81, description: 'web' },
    { protocol: 'ipv6-icmp', port_range_min: 2 },
    { remote_group_id: id },
  ]) {
    await user.session.call('network', 'POST', '/v2.0/security-group-rules', {
      security_group_rule: { security_group_id: id, direction: 'ingress', ...rule },
    });
  }
  expect((await read(session, SECURITY_GROUP, id)).ingressRules).toEqual([
    { protocol: 'tcp', ports: [80, 81], description: 'web' },
    { protocol: 'ipv6-icmp', ports: [2, 0], description: '' },
    { remoteGroup: id, description: '' },
  ]);
});
