import { describe, expect, it, onTestFinished } from 'vitest';
import { EMPTY_INVENTORY, startSimulatedCloud, type SimulatorOptions } from '../../lab/openstack/index.js';
import { authRequest } from '../../lab/openstack/logins.js';
import { Session } from '../../lab/openstack/session.js';

/** What the real lab cannot be made to do, and so test/openstack/ cannot cover. */
async function start(options?: Partial<SimulatorOptions>) {
  const cloud = await startSimulatedCloud(options);
  onTestFinished(() => cloud.stop());
  return { cloud, simulator: cloud.simulator, demo: cloud.as('demo') };
}

describe('the simulator', () => {
  it('cuts pages at its maximum, whatever limit is asked for', async () => {
    const { cloud, demo } = await start({ maxPageSize: 2 });
    await Promise.all([1, 2, 3].flatMap(() => [demo.createFloatingIp(), demo.createLoadBalancer()]));
    const page = await demo.session.call<{ floatingips: [] }>(
      'network',
      'GET',
      '/v2.0/floatingips?limit=100',
    );
    const { floatingIps, loadBalancers } = await cloud.inventory();

    expect([page.floatingips.length, floatingIps.length, loadBalancers.length]).toEqual([2, 3, 3]);
  });

  it('can ignore filters', async () => {
    const { demo } = await start({ ignoreFilters: true });
    await Promise.all([demo.createFloatingIp(), demo.createLoadBalancer()]);

    expect(await demo.floatingIps.list({ tags: 'absent' })).toHaveLength(1);
    expect(await demo.loadBalancers.list({ name: 'absent' })).toHaveLength(1);
  });

  it('can hide Octavia from the catalog for a while', async () => {
    const { cloud, simulator } = await start({ hideOctavia: true });
    expect(await cloud.as('demo').hasOctavia()).toBe(false);

    simulator.configure({ hideOctavia: false });
    expect(await cloud.as('demo').hasOctavia()).toBe(true);
  });

  it('can be a neutron-lbaas cloud, with no tags, timestamps or cascade', async () => {
    const { cloud, demo } = await start({ lbaas: 'neutron-lbaas' });
    const { id } = await demo.createLoadBalancer();
    const listener = await demo.addListener(id, 80);
    const shown = await demo.loadBalancers.get(id);

    expect(await demo.session.request('network', 'GET', '/v2.0/extensions/lbaasv2')).toMatchObject({
      status: 200,
    });
    expect(shown.listeners).toEqual([listener.id]);
    expect(Object.keys(shown).sort().join(' ')).toBe(
      'admin_state_up description id listeners name operating_status provisioning_status tenant_id ' +
        'vip_address vip_port_id vip_subnet_id',
    );
    await expect(demo.loadBalancers.delete(id, { cascade: true })).rejects.toThrow('EntityInUse');

    await cloud.clear();
    expect(await cloud.inventory()).toEqual(EMPTY_INVENTORY);
  });

  it('keeps regions apart, and the form of its endpoints through a gateway', async () => {
    const { cloud } = await start({ otherRegions: ['Far'], versionedEndpoints: true, trailingSlash: true });
    const gateway = await cloud.gateway();
    const near = cloud.as('demo', { via: gateway });
    const far = new Session({
      ...gateway.site,
      region: 'Far',
      auth: authRequest(cloud.accounts.demo, 'password'),
    });
    await near.createFloatingIp();

    const network = (await near.session.token()).catalog?.find(({ type }) => type === 'network');
    expect(network?.endpoints[0]).toMatchObject({ region: 'Far', url: expect.stringMatching(/\/v2\.0\/$/) });
    expect(await far.call('network', 'GET', '/v2.0/floatingips')).toEqual({ floatingips: [] });
    expect(gateway.calls.at(-1)?.endpoint).toEqual({ region: 'Far', interface: 'public' });
  });

  it('expires tokens on demand', async () => {
    const { cloud, simulator } = await start();
    const gateway = await cloud.gateway();
    const client = cloud.as('demo', { via: gateway });
    await client.floatingIps.list();
    simulator.expireTokens();
    await client.floatingIps.list();

    expect(gateway.calls.map(({ status }) => status)).toEqual([201, 200, 401, 201, 200]);
  });

  it('locks out the holder of a rotated credential', async () => {
    const { cloud, simulator } = await start();
    const old = cloud.as('demo', { login: 'application-credential' });
    simulator.rotateApplicationCredential();

    await expect(old.floatingIps.list()).rejects.toThrow('401');
    expect(await cloud.as('demo', { login: 'application-credential' }).floatingIps.list()).toEqual([]);
  });

  it("backdates a resource in its own service's form of time", async () => {
    const { simulator, demo } = await start();
    const [address, loadBalancer] = await Promise.all([demo.createFloatingIp(), demo.createLoadBalancer()]);
    for (const { id } of [address, loadBalancer]) simulator.backdate(id, 60_000);
    const minuteBefore = (utc: string) => new Date(Date.parse(utc) - 60_000).toISOString().slice(0, 19);

    expect((await demo.floatingIps.get(address.id)).created_at).toBe(`${minuteBefore(address.created_at)}Z`);
    expect((await demo.loadBalancers.get(loadBalancer.id)).created_at).toBe(
      minuteBefore(`${loadBalancer.created_at}Z`),
    );
  });

  it('refuses what is over quota: Neutron with 409, Octavia with 403', async () => {
    const { demo } = await start({ floatingIpQuota: 0, loadBalancerQuota: 0 });

    await expect(demo.createFloatingIp()).rejects.toThrow(/409.*OverQuota/);
    await expect(demo.createLoadBalancer()).rejects.toThrow(/403.*Quota has been met/);
  });
});
