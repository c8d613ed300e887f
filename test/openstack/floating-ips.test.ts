import { describe, expect, it } from 'vitest';
import { cloud, demo, MISSING_ID, neutron, neutronError, useCloud } from './cloud-under-test.js';

useCloud();

async function attachedAddress() {
  const port = await demo.createPort({ name: 'web' });
  return { port, address: await demo.createFloatingIp({ port_id: port.id, description: 'ours' }) };
}

describe('a floating IP', () => {
  it('starts at revision 0, and outlives its port with only its description', async () => {
    const { port, address } = await attachedAddress();
    expect(await demo.floatingIps.get(address.id)).toMatchObject({
      revision_number: 0,
      created_at: expect.stringMatching(/T\d\d:\d\d:\d\dZ$/),
      fixed_ip_address: port.fixed_ips[0]?.ip_address,
      port_details: { name: 'web' },
    });

    await demo.ports.delete(port.id);

    expect(await demo.floatingIps.get(address.id)).toMatchObject({
      revision_number: 1,
      description: 'ours',
      port_id: null,
      router_id: null,
      fixed_ip_address: null,
      port_details: null,
    });
  });

  it('can be deleted while attached, and then cannot be had back', async () => {
    const { id, floating_ip_address } = (await attachedAddress()).address;
    const body = { floatingip: { floating_network_id: cloud.publicNetworkId, floating_ip_address } };

    expect(await neutron('DELETE', `/floatingips/${id}`)).toMatchObject({ status: 204 });
    expect(await neutron('POST', '/floatingips', { body })).toMatchObject(
      neutronError(403, 'PolicyNotAuthorized'),
    );
  });

  it('keeps its port through a new description, but not through an empty update', async () => {
    const { port, address } = await attachedAddress();

    expect(await demo.floatingIps.update(address.id, { description: 'new' })).toMatchObject({
      port_id: port.id,
    });
    expect(await demo.floatingIps.update(address.id, {})).toMatchObject({
      port_id: null,
      revision_number: 2,
    });
  });

  it('cannot go to a port that has one, or to one that is gone', async () => {
    const [{ port }, { id }] = await Promise.all([attachedAddress(), demo.createFloatingIp()]);
    const attach = (port_id: string) =>
      neutron('PUT', `/floatingips/${id}`, { body: { floatingip: { port_id } } });

    expect(await attach(port.id)).toMatchObject(neutronError(409, 'FloatingIPPortAlreadyAssociated'));
    expect(await attach(MISSING_ID)).toMatchObject(neutronError(404, 'PortNotFound'));
  });

  it('with a port forwarding looks detached but is in use, until that port goes', async () => {
    const [port, { id }] = await Promise.all([demo.createPort(), demo.createFloatingIp()]);
    await demo.forwardPort(id, port);

    expect(await demo.floatingIps.get(id)).toMatchObject({
      port_id: null,
      router_id: expect.any(String),
      port_forwardings: [{ internal_port_id: port.id }],
    });
    expect(await neutron('DELETE', `/floatingips/${id}`)).toMatchObject(
      neutronError(409, 'FipInUseByPortForwarding'),
    );

    await demo.ports.delete(port.id);
    expect(await neutron('DELETE', `/floatingips/${id}`)).toMatchObject({ status: 204 });
  });
});

describe('If-Match', () => {
  const remove = (id: string, condition: string) =>
    neutron('DELETE', `/floatingips/${id}`, { headers: { 'If-Match': condition } });

  it('lets a delete through at the current revision only', async () => {
    const { id } = await demo.createFloatingIp();
    await demo.floatingIps.addTag(id, 'a');

    expect(await remove(id, 'revision_number=0')).toMatchObject(
      neutronError(412, 'RevisionNumberConstraintFailed', 'Constrained to 0, but current revision is 1'),
    );
    expect(await remove(id, 'revision_number=2')).toMatchObject({ status: 412 });
    expect(await remove(id, 'revision_number=abc')).toMatchObject({ status: 400 });
    expect(await remove(id, 'revision_number=1')).toMatchObject({ status: 204 });
  });

  it.each(['"99"', '99'])('is ignored in the form %s', async (condition) => {
    const { id } = await demo.createFloatingIp();
    expect(await remove(id, condition)).toMatchObject({ status: 204 });
  });

  it('breaks a tag write', async () => {
    const { id } = await demo.createFloatingIp();
    const headers = { 'If-Match': 'revision_number=99' };

    expect(await neutron('PUT', `/floatingips/${id}/tags/a`, { headers })).toMatchObject({ status: 500 });
    expect(await demo.floatingIps.get(id)).toMatchObject({ tags: [] });
  });
});

describe('tags', () => {
  it('are refused when a floating IP is created, and dropped when a port is', async () => {
    const body = { floatingip: { floating_network_id: cloud.publicNetworkId, tags: ['a'] } };

    expect(await neutron('POST', '/floatingips', { body })).toMatchObject({ status: 400 });
    expect(await demo.createPort({ tags: ['a'] })).toMatchObject({ tags: [] });
  });

  it('are added one at a time, and once whatever their case', async () => {
    const { id } = await demo.createFloatingIp();
    for (const tag of ['Owner=A', 'Owner=A', 'owner=a']) {
      expect(await neutron('PUT', `/floatingips/${id}/tags/${tag}`)).toMatchObject({
        status: 201,
        body: null,
      });
    }
    expect(await demo.floatingIps.get(id)).toMatchObject({ tags: ['Owner=A'], revision_number: 1 });
  });

  it('are all replaced by a list, and all removed by an empty name', async () => {
    const { id } = await demo.createFloatingIp();
    const tags = async () => (await demo.floatingIps.get(id)).tags.toSorted();
    await demo.floatingIps.addTag(id, 'old');

    await neutron('PUT', `/floatingips/${id}/tags`, { body: { tags: ['a', 'b', 'c'] } });
    await demo.floatingIps.removeTag(id, 'c');
    expect(await tags()).toEqual(['a', 'b']);
    expect(await neutron('DELETE', `/floatingips/${id}/tags/c`)).toMatchObject(
      neutronError(404, 'TagNotFound'),
    );

    await demo.floatingIps.removeTag(id, '');
    expect(await tags()).toEqual([]);
  });

  it('do not all survive the trip through a path', async () => {
    const { id } = await demo.createFloatingIp();
    const add = (tag: string) => neutron('PUT', `/floatingips/${id}/tags/${encodeURIComponent(tag)}`);

    expect(await add('a/b')).toMatchObject({ status: 404 });
    expect(await add('x'.repeat(256))).toMatchObject({ status: 400 });
    await add('x.json');
    expect(await demo.floatingIps.get(id)).toMatchObject({ tags: ['x'] });
  });

  it('have their own 404 for a missing resource', async () => {
    expect(await neutron('PUT', `/floatingips/${MISSING_ID}/tags/a`)).toMatchObject(
      neutronError(404, 'TagResourceNotFound'),
    );
  });
});
