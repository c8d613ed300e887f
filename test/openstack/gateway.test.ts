import { readFile } from 'node:fs/promises';
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { isWrite, type CloudClient, type Gateway } from '../lab/openstack/index.js';
import { eventually } from '../lab/wait.js';
import { cloud, demo, ids, neutron, neutronError, octavia, useCloud, type Link } from './cloud-under-test.js';

useCloud();

const NETWORK = { service: 'network' } as const;

let gateway: Gateway;
let actor: CloudClient;
let tagged: string;

beforeAll(async () => {
  tagged = (await demo.createFloatingIp()).id;
  await demo.floatingIps.addTag(tagged, 'a');
  await demo.createFloatingIp();
});

beforeEach(async () => {
  gateway = await cloud.gateway();
  actor = cloud.as('demo', { via: gateway });
  await actor.session.token();
});

const list = () => neutron('GET', '/floatingips', {}, actor);
const tags = async () => (await demo.floatingIps.get(tagged)).tags;

describe('a gateway', () => {
  it('puts itself in the catalog, the links and the cloud.conf', async () => {
    const { catalog = [] } = await actor.session.token();
    const { body } = await neutron<{ floatingips_links: Link[] }>('GET', '/floatingips?limit=1', {}, actor);
    const urls = [
      ...catalog.flatMap(({ endpoints }) => endpoints.map(({ url }) => url)),
      ...body.floatingips_links.map(({ href }) => href),
      ...((await readFile(await gateway.writeCloudConf(), 'utf8')).match(/http:.*/g) ?? []),
    ];

    expect(urls).toHaveLength(9);
    expect(new Set(urls.map((url) => new URL(url).origin))).toEqual(
      new Set([new URL(gateway.site.authUrl).origin]),
    );
  });

  it("logs its own actor's calls, without the login's secret", async () => {
    await demo.loadBalancers.list();
    await actor.floatingIps.update(tagged, { description: 'logged' });

    expect(gateway.calls).toMatchObject([
      { service: 'identity', method: 'POST', path: '/v3/auth/tokens', body: undefined, status: 201 },
      {
        method: 'PUT',
        path: `/v2.0/floatingips/${tagged}`,
        body: { floatingip: { description: 'logged' } },
        status: 200,
      },
    ]);
  });
});

describe('an injected fault', () => {
  it('meets only matching calls, and only as often as asked', async () => {
    const fault = gateway.inject(
      NETWORK,
      { kind: 'status', status: 429, retryAfterSeconds: 7 },
      { times: 1 },
    );

    expect(await octavia('GET', '/loadbalancers', {}, actor)).toMatchObject({ status: 200 });
    expect((await list()).headers.get('Retry-After')).toBe('7');
    expect(await list()).toMatchObject({ status: 200 });
    expect(fault.hits).toBe(1);
  });

  it("can be a proxy's page, until it is removed", async () => {
    const fault = gateway.inject(NETWORK, { kind: 'html', status: 200 });
    expect(await list()).toMatchObject({ status: 200, body: expect.stringContaining('<html') });

    fault.remove();
    expect((await list()).body).toHaveProperty('floatingips');
  });

  it('can hang a write, which then never happens', async () => {
    const fault = gateway.inject(isWrite, { kind: 'hang' });
    const write = actor.floatingIps.addTag(tagged, 'hung');
    await eventually(() => fault.hits === 1);
    fault.remove();

    await expect(write).rejects.toThrow('fetch failed');
    expect(await tags()).not.toContain('hung');
  });

  it('can cut short the reply to a write that happened', async () => {
    gateway.inject(isWrite, { kind: 'cut-short' });

    await expect(actor.floatingIps.update(tagged, { description: 'cut' })).rejects.toThrow('terminated');
    expect(await demo.floatingIps.get(tagged)).toMatchObject({ description: 'cut' });
  });

  it('can fail the second page of a listing that had only one', async () => {
    gateway.inject(NETWORK, { kind: 'failing-second-page' });

    await expect(actor.floatingIps.list()).rejects.toThrow('500');
    expect(gateway.calls.slice(1).map(({ status }) => status)).toEqual([200, 500]);
  });

  it('can drop a filter', async () => {
    expect(ids(await actor.floatingIps.list({ tags: 'a' }))).toEqual([tagged]);
    gateway.inject(NETWORK, { kind: 'ignore-filter' });
    expect(await actor.floatingIps.list({ tags: 'a' })).toHaveLength(2);
  });

  it("can fetch the cloud's 404 for the wrong path", async () => {
    gateway.inject({}, { kind: 'wrong-path' });

    expect(await neutron('GET', `/floatingips/${tagged}`, {}, actor)).toMatchObject(
      neutronError(404, 'HTTPNotFound'),
    );
    expect(await octavia('GET', '/loadbalancers', {}, actor)).toMatchObject({ status: 404 });
    expect(await octavia('GET', `/listeners/${tagged}`, {}, actor)).toMatchObject({
      status: 404,
      body: { faultstring: 'Listener v2 not found.' },
    });
  });
});

describe("an onlooker's client", () => {
  const BROKEN = { kind: 'status', status: 500 } as const;

  it('reads again after a 500, but only so often', async () => {
    const onlooker = cloud.as('demo', { via: gateway, rereads: 2 });
    gateway.inject(NETWORK, BROKEN, { times: 2 });
    expect(await onlooker.floatingIps.list()).toHaveLength(2);

    gateway.inject(NETWORK, BROKEN, { times: 3 });
    await expect(onlooker.floatingIps.list()).rejects.toThrow('500');
  });

  it('never repeats a write', async () => {
    gateway.inject(NETWORK, BROKEN, { times: 1 });

    await expect(cloud.as('demo', { via: gateway, rereads: 2 }).createFloatingIp()).rejects.toThrow('500');
  });
});

describe('hooks', () => {
  it('see the cloud before and after a write', async () => {
    const seen: boolean[] = [];
    const look = async () => void seen.push((await tags()).includes('hooked'));
    gateway.before(isWrite, look);
    gateway.after(isWrite, look);
    await actor.floatingIps.addTag(tagged, 'hooked');

    expect(seen).toEqual([false, true]);
  });

  it('can drop a write on either side of its effect', async () => {
    gateway.before({ path: /early$/ }, () => 'drop');
    gateway.after({ path: /late$/ }, () => 'drop');

    await expect(actor.floatingIps.addTag(tagged, 'early')).rejects.toThrow('fetch failed');
    await expect(actor.floatingIps.addTag(tagged, 'late')).rejects.toThrow('fetch failed');
    expect((await tags()).filter((tag) => tag === 'early' || tag === 'late')).toEqual(['late']);
  });
});
