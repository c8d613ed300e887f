import { describe, expect, it } from 'vitest';
import { cloud, demo, ids, octavia, octaviaError, useCloud } from './cloud-under-test.js';

useCloud();

const POPULATED = {
  listeners: [
    {
      name: 'listener_0',
      protocol: 'TCP',
      protocol_port: 80,
      tags: ['ours'],
      default_pool: {
        name: 'pool_0',
        protocol: 'TCP',
        lb_algorithm: 'ROUND_ROBIN',
        members: [{ address: '10.0.0.9', protocol_port: 30000 }],
      },
    },
  ],
};

const invalidState = (state: string, id: string) =>
  octaviaError(409, `Invalid state ${state} of loadbalancer resource ${id}`);
const retag = (id: string, tags: string[]) =>
  octavia('PUT', `/loadbalancers/${id}`, { body: { loadbalancer: { tags } } });

describe('a load balancer', () => {
  it('has its VIP port from the start, and takes no writes while it is being created', async () => {
    const release = cloud.hold('new');
    const { id, vip_port_id, ...created } = await demo.requestLoadBalancer({ name: 'new' });
    const listener = { loadbalancer_id: id, protocol: 'TCP', protocol_port: 80 };

    expect(created).toMatchObject({ provisioning_status: 'PENDING_CREATE', updated_at: null });
    expect(await demo.ports.get(vip_port_id)).toMatchObject({
      name: `octavia-lb-${id}`,
      device_id: `lb-${id}`,
      device_owner: 'Octavia',
      project_id: cloud.accounts.demo.projectId,
    });
    expect(await octavia('DELETE', `/loadbalancers/${id}`)).toMatchObject(invalidState('PENDING_CREATE', id));
    expect(await octavia('POST', '/listeners', { body: { listener } })).toMatchObject(
      octaviaError(409, `Load Balancer ${id} is immutable and cannot be updated.`),
    );

    release();
    expect(await demo.settled(id)).toMatchObject({ provisioning_status: 'ACTIVE' });
  });

  it('is stamped in UTC, without saying so', async () => {
    const { created_at } = await demo.createLoadBalancer();

    expect(created_at).toMatch(/T\d\d:\d\d:\d\d$/);
    expect(Math.abs(Date.parse(`${created_at}Z`) - Date.now())).toBeLessThan(60_000);
  });

  it('with children goes only by cascade, slowly, and leaves its floating IP behind', async () => {
    const { id, vip_port_id } = await demo.createLoadBalancer(POPULATED);
    const address = await demo.createFloatingIp({ port_id: vip_port_id });
    const remove = (query: string) => octavia('DELETE', `/loadbalancers/${id}${query}`);
    const refusal = octaviaError(
      400,
      `Validation failure: Cannot delete Load Balancer ${id} - it has children`,
    );
    expect(await remove('')).toMatchObject(refusal);
    expect(await remove('?cascade=junk')).toMatchObject(refusal);

    const release = cloud.hold(id);
    expect(await remove('?cascade=true')).toMatchObject({ status: 204 });
    expect(await demo.loadBalancers.list({ id })).toMatchObject([{ provisioning_status: 'PENDING_DELETE' }]);
    expect(await demo.floatingIps.get(address.id)).toMatchObject({ port_id: vip_port_id });
    expect(await remove('?cascade=true')).toMatchObject(invalidState('PENDING_DELETE', id));

    release();
    expect(await demo.settled(id)).toBeUndefined();
    expect(await demo.ports.find(vip_port_id)).toBeUndefined();
    expect(await demo.floatingIps.get(address.id)).toMatchObject({ port_id: null });
    expect((await demo.listeners.list()).flatMap(({ loadbalancers }) => ids(loadbalancers))).not.toContain(
      id,
    );
  });

  it('in ERROR after a failed delete takes no update, but another delete', async () => {
    const { id } = await demo.createLoadBalancer();
    const recover = cloud.fail(id);
    expect(await demo.deleteLoadBalancer(id)).toMatchObject({ provisioning_status: 'ERROR' });
    recover();

    expect(await retag(id, ['a'])).toMatchObject({ status: 409 });
    expect(await demo.deleteLoadBalancer(id)).toBeUndefined();
  });

  it('goes pending to have all its tags replaced, but not to have its VIP port tagged', async () => {
    const { id, vip_port_id } = await demo.createLoadBalancer({ tags: ['a', 'b'] });
    const release = cloud.hold(id);

    await demo.ports.addTag(vip_port_id, 'mark');
    expect(await demo.loadBalancers.get(id)).toMatchObject({ provisioning_status: 'ACTIVE' });
    await retag(id, ['']);
    expect(await demo.loadBalancers.get(id)).toMatchObject({ provisioning_status: 'PENDING_UPDATE' });

    release();
    expect(await demo.settled(id)).toMatchObject({ tags: [''] });
  });

  it('stays ACTIVE when its VIP port is deleted, and can still be deleted', async () => {
    const { id, vip_port_id } = await demo.createLoadBalancer();
    await demo.ports.delete(vip_port_id);

    expect(await demo.loadBalancers.get(id)).toMatchObject({ provisioning_status: 'ACTIVE', vip_port_id });
    expect(await demo.deleteLoadBalancer(id)).toBeUndefined();
  });

  it("leaves a user's own VIP port, with its floating IP", async () => {
    const port = await demo.createPort();
    const address = await demo.createFloatingIp({ port_id: port.id });
    await demo.deleteLoadBalancer((await demo.createLoadBalancer({ vip_port_id: port.id })).id);

    expect(await demo.floatingIps.get(address.id)).toMatchObject({ port_id: port.id });
  });
});

describe('a listener', () => {
  it('is found by its load balancer, and leaves its pool behind when deleted', async () => {
    const { id, listeners } = await demo.createLoadBalancer(POPULATED);
    const [listener] = await demo.listeners.list({ loadbalancer_id: id });
    if (!listener) return expect.unreachable('no listener was listed');
    expect(listeners).toEqual([{ id: listener.id }]);
    expect(listener).toMatchObject({ name: 'listener_0', tags: ['ours'], loadbalancers: [{ id }] });

    const release = cloud.hold(id);
    await demo.listeners.delete(listener.id);
    expect(await demo.listeners.get(listener.id)).toMatchObject({ provisioning_status: 'PENDING_DELETE' });
    expect(await demo.loadBalancers.get(id)).toMatchObject({ provisioning_status: 'PENDING_UPDATE' });

    release();
    expect(await demo.settled(id)).toMatchObject({ provisioning_status: 'ACTIVE' });
    expect(await demo.listeners.find(listener.id)).toBeUndefined();
    expect(ids(await demo.pools.list({ loadbalancer_id: id }))).toEqual([listener.default_pool_id]);
  });

  it('stays when its pool is deleted, which takes the members and the monitor', async () => {
    const { id } = await demo.createLoadBalancer();
    const listener = await demo.addListener(id, 80);
    const pool = await demo.pools.get(String(listener.default_pool_id));
    expect(pool).toMatchObject({ listeners: [{ id: listener.id }], healthmonitor_id: expect.any(String) });

    await demo.pools.delete(pool.id);
    await demo.settled(id);

    expect(await demo.monitors.find(String(pool.healthmonitor_id))).toBeUndefined();
    expect(await demo.listeners.get(listener.id)).toMatchObject({ default_pool_id: null });
  });
});
