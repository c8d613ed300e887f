/** The fields and filters that lead from a load balancer to its members, and from those to their ports. */
import { beforeAll, describe, expect, it } from 'vitest';
import type { Listener, LoadBalancer } from '../lab/openstack/index.js';
import { cloud, demo, ids, MISSING_ID, octavia, useCloud } from './cloud-under-test.js';

useCloud();

const TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$/);

describe('in Octavia', () => {
  let balancer: LoadBalancer;
  let listener: Listener;
  let poolId: string;

  beforeAll(async () => {
    const other = await demo.createLoadBalancer();
    balancer = await demo.createLoadBalancer();
    [listener] = await Promise.all([demo.addListener(balancer.id, 80), demo.addListener(other.id, 80)]);
    poolId = listener.default_pool_id!;
  });

  it('a load balancer names its subnet, and is found by its VIP port', async () => {
    expect(balancer.vip_subnet_id).toBe(cloud.accounts.demo.subnetId);
    expect(ids(await demo.loadBalancers.list({ vip_port_id: balancer.vip_port_id }))).toEqual([balancer.id]);
    expect(await demo.loadBalancers.list({ vip_port_id: MISSING_ID })).toEqual([]);
  });

  it('a pool is found by its load balancer, and names that and its members', async () => {
    const members = ids(await demo.members(poolId).list()).map((id) => ({ id }));
    expect(members).toHaveLength(1);
    expect(await demo.pools.list({ loadbalancer_id: balancer.id })).toMatchObject([
      { id: poolId, loadbalancers: [{ id: balancer.id }], members, tags: [], created_at: TIME },
    ]);
  });

  it('a member has an address, a port and a time, and a subnet and a name if it was given them', async () => {
    const { subnetId } = cloud.accounts.demo;
    const fields = { name: 'node-2', address: '10.0.2.2', protocol_port: 30001, subnet_id: subnetId };
    await demo.members(poolId).create(fields);
    await demo.settled(balancer.id);

    const members = await demo.members(poolId).list({ limit: '1' });
    expect(members.toSorted((a, b) => a.protocol_port - b.protocol_port)).toMatchObject([
      { name: '', address: '10.0.0.9', protocol_port: 30000, subnet_id: null, created_at: TIME },
      { ...fields, created_at: TIME },
    ]);
  });

  it("the members of a missing pool give a 404 in the web framework's form", async () => {
    expect(await octavia('GET', `/pools/${MISSING_ID}/members`)).toMatchObject({
      status: 404,
      body: { code: 404, description: `Pool ${MISSING_ID} not found.` },
    });
  });

  it('a listener names its L7 policies', async () => {
    const http = { loadbalancer_id: balancer.id, protocol: 'HTTP', protocol_port: 81 };
    const { id } = await demo.listeners.create(http);
    await demo.settled(balancer.id);
    expect(await demo.listeners.get(id)).toMatchObject({ l7policies: [] });

    const { body } = await octavia<{ l7policy: { id: string } }>('POST', '/l7policies', {
      body: { l7policy: { listener_id: id, action: 'REJECT' } },
    });
    await demo.settled(balancer.id);
    expect(await demo.listeners.get(id)).toMatchObject({ l7policies: [{ id: body.l7policy.id }] });
  });
});

describe('in Neutron', () => {
  it('a port is found by any one of its addresses, and not by a part of one', async () => {
    const addresses = ['10.0.2.71', '10.0.2.72'];
    const { id } = await demo.createPort({ fixed_ips: addresses.map((ip_address) => ({ ip_address })) });
    const holders = async (address: string) =>
      ids(await demo.ports.list({ fixed_ips: `ip_address=${address}` }));

    for (const address of addresses) expect(await holders(address)).toEqual([id]);
    for (const address of ['10.0.2.7', '2001:db8::1']) expect(await holders(address)).toEqual([]);
  });

  it('a security group shows its rules, with null for what they leave open', async () => {
    const { id } = await demo.securityGroups.create({ name: 'ruled' });
    const terms = {
      direction: 'ingress',
      protocol: 'tcp',
      port_range_min: 80,
      port_range_max: 81,
      remote_group_id: id,
      description: 'by hand',
    };
    for (const rule of [terms, { direction: 'ingress' }]) {
      await demo.session.call('network', 'POST', '/v2.0/security-group-rules', {
        security_group_rule: { security_group_id: id, ...rule },
      });
    }
    const open = { protocol: null, port_range_min: null, port_range_max: null, remote_group_id: null };

    expect(await demo.securityGroups.list({ name: 'ruled' })).toMatchObject([
      {
        security_group_rules: expect.arrayContaining([
          expect.objectContaining(terms),
          expect.objectContaining({ direction: 'ingress', description: '', ...open }),
          expect.objectContaining({ direction: 'egress', ...open }),
        ]),
      },
    ]);
  });

  it('a rule is found by its remote group, and goes with that group', async () => {
    const create = (name: string) => demo.securityGroups.create({ name });
    const [remote, other, holder] = [await create('remote'), await create('other'), await create('holder')];
    for (const [direction, { id }] of [
      ['ingress', remote],
      ['egress', remote],
      ['ingress', other],
    ] as const) {
      await demo.session.call('network', 'POST', '/v2.0/security-group-rules', {
        security_group_rule: { security_group_id: holder.id, direction, remote_group_id: id },
      });
    }
    const rulesNaming = (id: string) =>
      demo.session.call(
        'network',
        'GET',
        `/v2.0/security-group-rules?project_id=${holder.project_id}&remote_group_id=${id}&limit=1000`,
      );
    const rule = { security_group_id: holder.id, remote_group_id: remote.id };
    expect(await rulesNaming(remote.id)).toMatchObject({ security_group_rules: [rule, rule] });
    expect(await rulesNaming(MISSING_ID)).toMatchObject({ security_group_rules: [] });

    await demo.securityGroups.delete(remote.id);
    expect(await rulesNaming(remote.id)).toMatchObject({ security_group_rules: [] });
    expect(await rulesNaming(other.id)).toMatchObject({ security_group_rules: [{ direction: 'ingress' }] });
  });
});
