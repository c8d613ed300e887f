import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { CloudError, type Search } from '../../../../src/clouds/cloud.js';
import { FLOATING_IP, LISTENER, LOAD_BALANCER, PORT } from '../../../../src/clouds/openstack/kinds.js';
import { sharingListings } from '../../../../src/clouds/shared-listings.js';
import { openClient } from '../../../support/openstack/client.js';
import { recorded, service, startScriptedCloud } from '../../../support/openstack/scripted-cloud.js';

async function setUp({ project = 'ours', lbaas = false } = {}) {
  const server = await startScriptedCloud();
  server.token.project = { id: project };
  if (lbaas) {
    server.token.catalog = [service('network', server.url)];
    server.answer = () => ({ body: { extensions: [{ alias: 'router' }, { alias: 'lbaasv2' }] } });
  }
  const { cloud, logged } = await openClient(server.cloudConf);
  const session = await cloud.connect();
  server.calls.length = 0;
  const reply = (body: unknown, status = 200) => (server.answer = () => ({ status, body }));
  return { server, cloud, session, logged, reply };
}

const address = (id: string, more = {}) => ({
  id,
  project_id: 'ours',
  floating_ip_address: '192.0.2.1',
  port_id: null,
  description: 'web',
  ...more,
});
const BY_DESCRIPTION: Search = { kind: FLOATING_IP, field: 'description', value: 'web' };
const ids = (resources: { id: string }[]) => resources.map(({ id }) => id);

describe('a shared listing', () => {
  async function twoCallers() {
    const { cloud, ...rest } = await setUp();
    const shared = sharingListings(cloud);
    return { ...rest, guard: await shared.connect(), sweep: await shared.connect() };
  }

  test('serves whoever asks meanwhile, and tells each what it skipped', async () => {
    const { guard, sweep, reply } = await twoCallers();
    reply({ floatingips: [address('a'), address('odd', { port_id: undefined })] });
    const skipped: string[] = [];
    const [first, second] = await Promise.all([
      guard.list(FLOATING_IP),
      sweep.list(FLOATING_IP, (why) => skipped.push(why)),
    ]);
    expect(second[0]).toBe(first[0]);
    expect(skipped).toEqual([expect.stringContaining('odd is unreadable')]);
  });

  test('fails for all who share it, and serves nobody once it has ended', async () => {
    const { guard, sweep, reply } = await twoCallers();
    reply({}, 403);
    const results = await Promise.allSettled([guard.list(FLOATING_IP), sweep.list(FLOATING_IP)]);
    expect(results).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
    for (const id of ['a', 'b']) {
      reply({ floatingips: [address(id)] });
      expect(ids(await sweep.list(FLOATING_IP))).toEqual([id]);
    }
  });
});

describe('recorded replies', () => {
  const project = 'e45bbc20638b47bd9807d21942aab06c';
  const legacy = {
    kind: LOAD_BALANCER,
    id: '99120e43-917e-44ee-86dd-49632c124ef5',
    project,
    name: 'ab7fd367bbe2811e7aa0402c4f791cd9',
    description: 'Kubernetes external service ab7fd367bbe2811e7aa0402c4f791cd9',
    address: '10.0.0.14',
    uses: ['b58ad2fc-3d32-44cd-8421-2d8a7c4ae46f'],
    children: [{ kind: 'listener', id: '03e96033-687c-4680-a40c-416e4d35e12a' }],
    subnets: ['8158a9f6-cd0b-41f3-98d1-c08b9c0a82b0'],
  };

  test('neutron-lbaas: listeners as strings, tenant_id, and no tags or times', async () => {
    const { server, session, reply } = await setUp({ project, lbaas: true });
    expect(session.scope.api).toBe('neutron-lbaas');
    expect(await session.search({ kind: LOAD_BALANCER, field: 'tag', value: 'a' })).toEqual([]);
    expect(server.calls).toEqual([]);

    reply(recorded('lbaas-load-balancers'));
    expect(await session.list(LOAD_BALANCER)).toHaveLength(5);
    expect(await session.search({ kind: LOAD_BALANCER, field: 'name', value: legacy.name })).toEqual([
      legacy,
    ]);
    reply(recorded('lbaas-load-balancer'));
    expect(await session.get(LOAD_BALANCER, legacy.id)).toEqual(legacy);
  });

  test.each([
    ['lbaas-load-balancer', '03e96033-687c-4680-a40c-416e4d35e12a'],
    ['lbaas-load-balancer-upstream', '8fe97ea2-fd7f-4528-ba28-a3103464b4da'],
  ])('neutron-lbaas: the listener of %s goes first', async (name, listenerId) => {
    const { id, tenant_id } = recorded(name).loadbalancer;
    const { server, session } = await setUp({ project: tenant_id, lbaas: true });
    const listener = { id: listenerId, tenant_id, loadbalancers: [id] };
    server.answer = ({ method }) =>
      method === 'GET' ? { body: { ...recorded(name), listener } } : { status: 204 };
    expect(await session.delete((await session.get(LOAD_BALANCER, id))!)).toMatchObject({ outcome: 'later' });
    const writes = server.calls.filter(({ method }) => method !== 'GET');
    expect(writes.map(({ url }) => url.pathname)).toEqual([`/v2.0/lbaas/listeners/${listenerId}`]);
  });

  test("Octavia's times are UTC in any zone", async () => {
    vi.stubEnv('TZ', 'Pacific/Auckland');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(new Date(0).getTimezoneOffset()).toBe(-720);
    const { session, reply } = await setUp();
    reply(recorded('octavia-loadbalancer'));
    expect(await session.get(LOAD_BALANCER, 'b34c370f-577b-4739-9b9c-c7ccea6cbd55')).toMatchObject({
      createdAt: Date.UTC(2026, 11, 25, 4, 39, 32),
      updatedAt: Date.UTC(2026, 11, 25, 4, 39, 34),
    });
  });

  test.each([
    ['neutron-floatingip-port-forwarding', {}, 'a port forwarding'],
    ['neutron-floatingip-port-forwarding', { port_forwardings: undefined }, 'a port forwarding'],
    ['neutron-floatingip-port-forwarding', { router_id: null }, 'a port forwarding'],
    ['neutron-floatingip-associated', {}, undefined],
  ])('%s with %o has the other use %s', async (name, change, otherUse) => {
    const { session, reply } = await setUp();
    const floatingip = { ...recorded(name).floatingip, ...change };
    reply({ floatingip });
    expect(await session.get(FLOATING_IP, floatingip.id)).toMatchObject({ otherUse, revision: 1 });
  });
});

describe('get is unknown, not absent', () => {
  const neutron = (type: string, message: string) => ({ NeutronError: { type, message } });
  test.each([
    ["a proxy's page", FLOATING_IP, 404, '<h1>Floating IP abc could not be found</h1>'],
    ['a wrong path', FLOATING_IP, 404, neutron('HTTPNotFound', 'The resource could not be found.')],
    ['another kind', FLOATING_IP, 404, neutron('PortNotFound', 'Port abc could not be found.')],
    ['a longer ID', FLOATING_IP, 404, neutron('FloatingIPNotFound', 'Floating IP abcd could not be found')],
    ['a doubled version', LOAD_BALANCER, 404, { faultstring: 'Load Balancer v2 not found.' }],
    ['another status', LOAD_BALANCER, 500, { faultstring: 'Load Balancer abc not found.' }],
    ['another row', FLOATING_IP, 200, { floatingip: address('other') }],
    ['no port_id', FLOATING_IP, 200, { floatingip: address('abc', { port_id: undefined }) }],
    ['a sign-in page', FLOATING_IP, 200, '<html>'],
  ])('on %s', async (_, kind, status, body) => {
    const { session, reply } = await setUp();
    reply(body, status);
    await expect(session.get(kind, 'abc')).rejects.toThrow(CloudError);
  });

  test.each(['', '..', 'a/b', 'a.json'])('for the ID %j, which is never sent', async (id) => {
    const { server, session } = await setUp();
    await expect(session.get(PORT, id)).rejects.toThrow('not an ID');
    expect(server.calls).toEqual([]);
  });
});

test('a load balancer that is shown as DELETED is absent', async () => {
  const { session, reply } = await setUp();
  const row = { id: 'a', project_id: 'ours', provisioning_status: 'DELETED' };
  reply({ loadbalancer: row, loadbalancers: [row] });
  expect(await session.get(LOAD_BALANCER, 'a')).toBeUndefined();
  expect(await session.list(LOAD_BALANCER)).toEqual([]);
});

test("a proxy's 200 is not a tag written", async () => {
  const { session, reply } = await setUp();
  reply('<html>');
  const port = { kind: PORT, id: 'a', project: 'ours', name: '', description: '' };
  await expect(session.addTag(port, 'mooring-keep')).rejects.toThrow('HTTP 200 OK, but not JSON');
});

describe('search', () => {
  test('matches rows again, exactly and by project, unless it is by ID or address', async () => {
    const { server, session, reply } = await setUp();
    const others = [address('b', { description: 'WEB' }), address('c', { description: 'web ' })];
    reply({ floatingips: [address('a'), ...others, address('d', { project_id: 'theirs' })] });
    expect(ids(await session.search(BY_DESCRIPTION))).toEqual(['a']);
    expect(ids(await session.search({ kind: FLOATING_IP, field: 'id', value: 'd' }))).toEqual(['d']);
    expect(server.calls.map(({ url }) => url.searchParams.get('project_id'))).toEqual(['ours', null]);
  });

  test('sends nothing for an empty value or one too long to be stored', async () => {
    const { server, session } = await setUp();
    await expect(session.search({ ...BY_DESCRIPTION, value: '' })).rejects.toThrow('the value is empty');
    expect(await session.search({ ...BY_DESCRIPTION, value: 'x'.repeat(256) })).toEqual([]);
    expect(server.calls).toEqual([]);
  });

  test('by tag does without a filter that the API is too old to know', async () => {
    const { server, session } = await setUp();
    const loadbalancers = [{ id: 'a', project_id: 'ours' }];
    server.answer = ({ url }) =>
      url.searchParams.has('tags') ? { status: 400 } : { body: { loadbalancers } };
    expect(await session.search({ kind: LOAD_BALANCER, field: 'tag', value: 'a' })).toEqual([]);
  });

  test.each([
    ['no port_id', address('odd', { port_id: undefined })],
    ['unreadable tags', address('odd', { tags: 'mooring-keep' })],
    ['an unreadable time', address('odd', { created_at: '2026-13-45T00:00:00' })],
    ['no project', address('odd', { project_id: undefined })],
    ['an unreadable description', address('odd', { description: 7 })],
    ['no fields', {}],
    ['no shape', null],
  ])('fails on a possible match with %s, which list skips and logs', async (_, odd) => {
    const { session, reply, logged } = await setUp();
    reply({ floatingips: [address('a'), odd] });
    await expect(session.search(BY_DESCRIPTION)).rejects.toThrow('a possible match has an unreadable');
    expect(ids(await session.list(FLOATING_IP))).toEqual(['a']);
    expect(logged.at(-1)).toContain('skipped an unreadable row');
  });

  test('passes over an odd row that cannot be a match', async () => {
    const { session, reply } = await setUp();
    const listener = { id: 'odd', project_id: 'ours', tags: 7 };
    reply({
      floatingips: [
        address('b', { tags: 7, description: 'db' }),
        address('c', { tags: 7, project_id: 'theirs' }),
      ],
      listeners: [{ ...listener, loadbalancers: [{ id: 'other' }] }],
    });
    expect(await session.search(BY_DESCRIPTION)).toEqual([]);
    expect(await session.search({ kind: LISTENER, field: 'parent', value: 'a' })).toEqual([]);
  });
});

describe('paging', () => {
  const page = (names: string, hasNext = true) => ({
    body: {
      floatingips: [...names].map((id) => address(id)),
      floatingips_links: [
        { rel: 'previous', href: '/' },
        ...(hasNext ? [{ rel: 'next', href: '/wrong' }] : []),
      ],
    },
  });

  test('resends the filters with its own marker, and survives a restart from the top', async () => {
    const { server, session } = await setUp();
    const pages = [page('ab'), page('cd'), page('ab'), page('ce'), page('f', false)];
    server.answer = () => pages.shift();
    expect(ids(await session.search(BY_DESCRIPTION)).join('')).toBe('abcdef');
    expect(server.calls.map(({ url }) => url.search)).toEqual(
      ['', '&marker=b', '&marker=d', '&marker=b', '&marker=e'].map(
        (marker) => `?project_id=ours&description=web&limit=1000${marker}`,
      ),
    );
  });

  test('goes on after a full page with no link', async () => {
    const { server, session } = await setUp();
    const floatingips = Array.from({ length: 1000 }, (_, index) => address(`id${index}`));
    server.answer = ({ url }) =>
      url.searchParams.has('marker') ? page('z', false) : { body: { floatingips } };
    expect(await session.list(FLOATING_IP)).toHaveLength(1001);
  });

  test.each([
    ['fails', { status: 500 }],
    ['is the first again, for ever', page('ab')],
    ['is empty but promises more', page('')],
    ['is not a page', { body: {} }],
  ])('gives no partial answer when the second page %s', async (_, second) => {
    const { server, session } = await setUp();
    server.answer = ({ url }) => (url.searchParams.has('marker') ? second : page('ab'));
    await expect(session.list(FLOATING_IP)).rejects.toThrow(CloudError);
    // The first page, and at most five tries at the second.
    expect(server.calls.length).toBeLessThanOrEqual(6);
  });
});
