import { describe, expect, it } from 'vitest';
import { EMPTY_INVENTORY } from '../lab/openstack/index.js';
import { cloud, demo, ids, neutron, neutronError, useCloud } from './cloud-under-test.js';

useCloud();

async function groupOnNode(name: string) {
  const group = await demo.securityGroups.create({ name });
  const before = await cloud.nodePort();
  await demo.ports.update(before.id, { security_groups: [...before.security_groups, group.id] });
  return { group, before };
}

describe('a security group', () => {
  it('cannot be deleted until it is off the ports that a filter finds', async () => {
    const { group, before } = await groupOnNode('in-use');
    const remove = () => neutron('DELETE', `/security-groups/${group.id}`);

    expect(await remove()).toMatchObject(neutronError(409, 'SecurityGroupInUse'));
    expect(ids(await demo.ports.list({ security_groups: group.id }))).toEqual([before.id]);

    await demo.ports.update(before.id, { security_groups: before.security_groups });
    expect(await demo.ports.list({ security_groups: group.id })).toEqual([]);
    expect(await remove()).toMatchObject({ status: 204 });
  });

  it("moves its port's revision, so that a stale write of the port's groups is refused", async () => {
    const { group, before } = await groupOnNode('raced');
    const reply = await neutron('PUT', `/ports/${before.id}`, {
      body: { port: { security_groups: [] } },
      headers: { 'If-Match': `revision_number=${before.revision_number}` },
    });

    expect(reply).toMatchObject(neutronError(412, 'RevisionNumberConstraintFailed'));
    expect((await cloud.nodePort()).security_groups).toContain(group.id);
  });

  it('is found by its name in any case, and by a tag', async () => {
    const { id } = await demo.securityGroups.create({ name: 'lb-sg-Named' });
    await demo.securityGroups.addTag(id, 'marked');

    expect(ids(await demo.securityGroups.list({ name: 'LB-SG-named' }))).toEqual([id]);
    expect(ids(await demo.securityGroups.list({ tags: 'marked' }))).toEqual([id]);
  });
});

it('clearing the lab empties a project whose resources block one another', async () => {
  const [{ id }, port, address] = await Promise.all([
    demo.createLoadBalancer(),
    demo.createPort(),
    demo.createFloatingIp(),
  ]);
  await Promise.all([demo.addListener(id, 80), demo.forwardPort(address.id, port), groupOnNode('left')]);
  expect(Object.values(await cloud.inventory())).not.toContainEqual([]);

  await cloud.clear();

  expect(await cloud.inventory()).toEqual(EMPTY_INVENTORY);
});
