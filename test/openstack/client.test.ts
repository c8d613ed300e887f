/** Runs against the simulator, and with LAB_CLOUD=real against Keystone, Neutron and Octavia. */
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CloudError, type Search } from '../../src/clouds/cloud.js';
import {
  FLOATING_IP,
  LISTENER,
  LOAD_BALANCER,
  PORT,
  SECURITY_GROUP,
} from '../../src/clouds/openstack/kinds.js';
import { EMPTY_INVENTORY, startCloud, type CloudClient, type LabCloud } from '../lab/openstack/index.js';
import { connectTo, deleteFully, read } from '../support/openstack/lab.js';

const KINDS = [FLOATING_IP, LOAD_BALANCER, LISTENER, PORT, SECURITY_GROUP];
const REQUESTED = { outcome: 'requested' };
const later = (why: string) => ({ outcome: 'later', why });
const ids = (resources: { id: string }[]) => resources.map(({ id }) => id);

let lab: LabCloud;
let user: CloudClient;
beforeAll(async () => {
  lab = await startCloud();
  user = lab.as();
});
afterAll(() => lab.stop());

describe('logging in', () => {
  test.each(['password', 'application-credential', 'trust'] as const)(
    'by %s finds the project',
    async (login) => {
      const { session } = await connectTo(lab, { login });
      expect(session.scope).toEqual({
        project: lab.accounts.demo.projectId,
        region: lab.region,
        api: 'octavia',
      });
    },
  );

  test('with no project is refused', async () => {
    await expect(connectTo(lab, { login: 'unscoped' })).rejects.toThrow('not scoped to a project');
  });

  test('with an unknown application credential says so', async () => {
    const global = { 'application-credential-id': 'f'.repeat(32) };
    await expect(connectTo(lab, { global })).rejects.toThrow('that the credential exists');
  });
});

describe('reading', () => {
  test('finds each kind by get, list and every search, also when filters are ignored', async () => {
    const { session, gateway } = await connectTo(lab);
    const name = 'web & co/1+1=2?#%';
    const balancer = await user.createLoadBalancer({ name, tags: ['mine', 'a,b'] });
    const twin = await user.createLoadBalancer({ name: name.toUpperCase(), tags: ['MINE'] });
    const listener = await user.addListener(balancer.id, 80);
    const address = await user.createFloatingIp({ description: name, port_id: balancer.vip_port_id });
    await user.createFloatingIp({ description: name.toUpperCase() });
    const group = await user.securityGroups.create({ name });

    const searches: [string, Search['field'], string, string[]][] = [
      [LOAD_BALANCER, 'id', balancer.id, [balancer.id]],
      [LOAD_BALANCER, 'id', 'not an ID', []],
      [LOAD_BALANCER, 'name', name, [balancer.id]],
      [LOAD_BALANCER, 'tag', 'mine', [balancer.id]],
      [LOAD_BALANCER, 'tag', 'a,b', [balancer.id]],
      [FLOATING_IP, 'description', name, [address.id]],
      [FLOATING_IP, 'address', address.floating_ip_address, [address.id]],
      [FLOATING_IP, 'address', 'not an address', []],
      [FLOATING_IP, 'parent', balancer.vip_port_id, [address.id]],
      [LISTENER, 'parent', balancer.id, [listener.id]],
      [LISTENER, 'parent', twin.id, []],
      [LISTENER, 'id', listener.id, [listener.id]],
      [FLOATING_IP, 'id', address.id, [address.id]],
      [SECURITY_GROUP, 'id', group.id, [group.id]],
      [PORT, 'id', balancer.vip_port_id, [balancer.vip_port_id]],
      [SECURITY_GROUP, 'name', name, [group.id]],
    ];
    for (const areFiltersIgnored of [false, true]) {
      if (areFiltersIgnored) gateway.inject({}, { kind: 'ignore-filter' });
      for (const [kind, field, value, expected] of searches) {
        expect(ids(await session.search({ kind, field, value })), `${kind} by ${field}`).toEqual(expected);
      }
    }

    const expected = [
      {
        kind: FLOATING_IP,
        id: address.id,
        address: address.floating_ip_address,
        parent: balancer.vip_port_id,
      },
      { kind: LOAD_BALANCER, id: balancer.id, address: balancer.vip_address, uses: [balancer.vip_port_id] },
      { kind: LISTENER, id: listener.id, parent: balancer.id, uses: [listener.default_pool_id] },
      { kind: PORT, id: balancer.vip_port_id, parent: `lb-${balancer.id}` },
      { kind: SECURITY_GROUP, id: group.id, name, tags: [] },
    ];
    for (const fields of expected) {
      const resource = await read(session, fields.kind, fields.id);
      expect(resource).toMatchObject({ ...fields, project: lab.accounts.demo.projectId });
      expect(Date.now() - resource.createdAt!).toSatisfy((age: number) => Math.abs(age) < 300_000);
      expect(await session.list(fields.kind)).toContainEqual(resource);
    }
  });

  test("takes each kind's own 404 as absent, and a wrong path's as unknown", async () => {
    const { session, gateway } = await connectTo(lab);
    for (const kind of KINDS) expect(await session.get(kind, randomUUID())).toBeUndefined();
    gateway.inject({}, { kind: 'wrong-path' });
    for (const kind of KINDS) await expect(session.get(kind, randomUUID())).rejects.toThrow('HTTP 404');
  });

  test("keeps another project's resources apart, and never changes them, even as an admin", async () => {
    const stranger = lab.as('other');
    const balancer = await stranger.createLoadBalancer({ name: 'theirs' });
    const address = await stranger.createFloatingIp({ description: 'theirs' });
    const byId = { kind: LOAD_BALANCER, field: 'id', value: balancer.id } as const;
    expect(await (await connectTo(lab)).session.search(byId)).toEqual([]);

    const { session, gateway, writes } = await connectTo(lab, { account: 'admin' });
    expect(await session.search(byId)).toMatchObject([{ project: lab.accounts.other.projectId }]);
    gateway.inject({}, { kind: 'ignore-filter' });
    expect(await session.search({ kind: LOAD_BALANCER, field: 'name', value: 'theirs' })).toEqual([]);
    expect(await session.list(FLOATING_IP)).toEqual([]);
    const theirs = await read(session, FLOATING_IP, address.id);
    await expect(session.delete(theirs)).rejects.toThrow('another project');
    await expect(session.addTag(theirs, 'a')).rejects.toThrow('another project');
    expect(writes()).toEqual([]);
  });
});

describe('tags', () => {
  test('come and go one at a time, from a stale read too', async () => {
    const { session } = await connectTo(lab);
    const made = [
      [FLOATING_IP, user.floatingIps, await user.createFloatingIp()],
      [PORT, user.ports, await user.createPort()],
      [SECURITY_GROUP, user.securityGroups, await user.securityGroups.create({ name: 'web' })],
    ] as const;
    for (const [kind, collection, { id }] of made) {
      const resource = await read(session, kind, id);
      await collection.addTag(id, 'theirs');
      for (const tag of ['a', 'a', 'b=1']) await session.addTag(resource, tag);
      for (const tag of ['a', 'a']) await session.removeTag(resource, tag);
      expect((await collection.get(id)).tags.sort()).toEqual(['b=1', 'theirs']);

      await collection.delete(id);
      await expect(session.addTag(resource, 'a')).resolves.toBeUndefined();
      await expect(session.removeTag(resource, 'a')).resolves.toBeUndefined();
    }
  });

  test('are never empty, and never put on a load balancer or a listener', async () => {
    const { session, writes } = await connectTo(lab);
    const port = await read(session, PORT, (await lab.nodePort()).id);
    for (const tag of ['', '..', 'a/b'])
      await expect(session.removeTag(port, tag)).rejects.toThrow(CloudError);
    for (const kind of [LOAD_BALANCER, LISTENER]) {
      await expect(session.addTag({ ...port, kind }, 'a')).rejects.toThrow(CloudError);
    }
    expect(writes()).toEqual([]);
  });
});

describe('deleting', () => {
  test('a floating IP spares it if it was taken after the read, and is content once it is gone', async () => {
    const { session } = await connectTo(lab);
    const { id } = await user.createFloatingIp();
    const stale = await read(session, FLOATING_IP, id);
    await user.attach(id, (await user.createPort()).id);
    expect(await session.delete(stale)).toEqual(later('it changed after it was read'));

    const fresh = await read(session, FLOATING_IP, id);
    expect(await session.delete(fresh)).toEqual(REQUESTED);
    expect(await user.floatingIps.find(id)).toBeUndefined();
    expect(await session.delete(fresh)).toEqual({ ...REQUESTED, wasGone: true });
  });

  test('a floating IP waits for its port forwarding', async () => {
    const { session } = await connectTo(lab);
    const { id } = await user.createFloatingIp();
    await user.forwardPort(id, await user.createPort());
    const address = await read(session, FLOATING_IP, id);
    expect(address.otherUse).toBe('a port forwarding');
    expect(await session.delete(address)).toEqual(later('a port forwarding still uses it'));
  });

  test('a load balancer waits out PENDING and a 409, then cascades, from ERROR too', async () => {
    const { session } = await connectTo(lab);
    const { id } = await user.createLoadBalancer();
    await user.addListener(id, 80);
    const stale = await read(session, LOAD_BALANCER, id);

    const release = lab.hold(id);
    await user.loadBalancers.update(id, { name: 'renamed' });
    expect(await session.delete(stale)).toEqual(later('it is busy or in use'));
    expect(await session.delete(await read(session, LOAD_BALANCER, id))).toEqual(
      later('it is PENDING_UPDATE'),
    );
    release();
    await user.settled(id);

    const mend = lab.fail(id);
    expect(await session.delete(stale)).toEqual(REQUESTED);
    expect(await user.settled(id)).toMatchObject({ provisioning_status: 'ERROR' });
    mend();
    await deleteFully(session, LOAD_BALANCER, id);
    expect(await lab.inventory()).toEqual(EMPTY_INVENTORY);
  });

  test('a listener takes its pool with it, unless another listener uses that', async () => {
    const { session } = await connectTo(lab);
    const { id } = await user.createLoadBalancer();
    const first = await user.addListener(id, 80);
    const second = await user.listeners.create({
      loadbalancer_id: id,
      protocol: 'TCP',
      protocol_port: 81,
      default_pool_id: first.default_pool_id,
    });
    await user.settled(id);

    await deleteFully(session, LISTENER, first.id);
    expect(ids(await user.pools.list())).toEqual([first.default_pool_id]);
    await user.settled(id);
    expect(await session.delete(await read(session, LISTENER, second.id))).toEqual({
      ...later('its pool goes first'),
      removed: { kind: 'pool', id: expect.any(String) },
    });
    await deleteFully(session, LISTENER, second.id);
    expect(await lab.inventory()).toMatchObject({
      loadBalancers: [{ id }],
      listeners: [],
      pools: [],
      monitors: [],
    });
  });
});

describe('deleting a security group', () => {
  async function setUp(count: number) {
    const groups = [];
    for (let made = 0; made < count; made++)
      groups.push(await user.securityGroups.create({ name: `group-${made}` }));
    const port = await user.createPort({ security_groups: ids(groups) });
    const groupsOfPort = async () => (await user.ports.get(port.id)).security_groups.sort();
    return { ...(await connectTo(lab)), groupIds: ids(groups) as [string, ...string[]], port, groupsOfPort };
  }

  test('detaches several at once from one port, with no write lost or wasted', async () => {
    const { session, groupIds, groupsOfPort, writes } = await setUp(4);
    const [kept, ...doomed] = groupIds;
    const groups = await Promise.all(doomed.map((id) => read(session, SECURITY_GROUP, id)));
    await Promise.all(groups.map((group) => session.delete(group)));
    expect(await groupsOfPort()).toEqual([kept]);
    expect(writes().map(({ status }) => status)).toEqual([200, 200, 200]);

    for (const id of doomed) await deleteFully(session, SECURITY_GROUP, id);
    expect(ids((await lab.inventory()).securityGroups)).toEqual([kept]);
  });

  test('keeps a group that someone adds between the read and the write', async () => {
    const { session, gateway, groupIds, port, groupsOfPort } = await setUp(1);
    const added = await user.securityGroups.create({ name: 'added' });
    const add = async () =>
      void (await user.ports.update(port.id, { security_groups: [...groupIds, added.id] }));
    const race = gateway.before({ method: 'PUT' }, add, { times: 1 });
    await deleteFully(session, SECURITY_GROUP, groupIds[0]);
    expect(race.hits).toBe(1);
    expect(await groupsOfPort()).toEqual([added.id]);
  });

  test('notices when its write is undone', async () => {
    const { session, gateway, groupIds, port } = await setUp(1);
    gateway.after(
      { method: 'PUT' },
      async () => void (await user.ports.update(port.id, { security_groups: groupIds })),
    );
    const group = await read(session, SECURITY_GROUP, groupIds[0]);
    expect(await session.delete(group)).toEqual(later('a port still uses it'));
  });
});

test('the quota counts each floating IP, attached or not, until it is released', async () => {
  const { session } = await connectTo(lab);
  const before = await session.addressQuota!();
  expect(before).toEqual({
    kind: FLOATING_IP,
    used: (await session.list(FLOATING_IP)).length,
    limit: expect.any(Number),
  });

  const loose = await user.createFloatingIp({});
  await user.createFloatingIp({ port_id: (await user.createPort({})).id });
  await lab.as('other').createFloatingIp({});
  expect(await session.addressQuota!()).toEqual({ ...before, used: before.used + 2 });

  await deleteFully(session, FLOATING_IP, loose.id);
  expect(await session.addressQuota!()).toEqual({ ...before, used: before.used + 1 });
});
