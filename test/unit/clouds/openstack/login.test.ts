import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CloudError } from '../../../../src/clouds/cloud.js';
import { LOAD_BALANCER, PORT } from '../../../../src/clouds/openstack/kinds.js';
import { SetupError } from '../../../../src/support/errors.js';
import { openClient } from '../../../support/openstack/client.js';
import { PASSWORD, service, startScriptedCloud } from '../../../support/openstack/scripted-cloud.js';

const MINUTE = 60_000;

async function setUp(moreConf = '') {
  const server = await startScriptedCloud();
  return { server, ...(await openClient(server.cloudConf + moreConf)) };
}

test('an unusable configuration is refused at once', async () => {
  await expect(openClient('[Global]')).rejects.toThrow(SetupError);
});

test('nothing is sent before the first connect, and callers share one login', async () => {
  const { server, cloud } = await setUp();
  expect(server.logins).toEqual([]);
  const sessions = await Promise.all([cloud.connect(), cloud.connect()]);
  expect(new Set([...sessions, await cloud.connect()]).size).toBe(1);
  expect(server.logins).toHaveLength(1);
  expect(sessions[0].scope).toEqual({ project: 'ours', region: 'North', api: 'octavia' });
});

test('a token is renewed before it expires, whatever the skew, and a session keeps its own', async () => {
  const { server, cloud, clock } = await setUp();
  const first = await cloud.connect();
  clock.advance(54 * MINUTE);
  expect(await cloud.connect()).toBe(first);
  clock.advance(2 * MINUTE);
  await (await cloud.connect()).list(PORT);
  await first.list(PORT);
  expect(server.calls.map(({ headers }) => headers['x-auth-token'])).toEqual(['token-2', 'token-1']);
});

test('while Keystone is down, the last token is used until it expires', async () => {
  const { server, cloud, clock } = await setUp();
  const first = await cloud.connect();
  server.refuseLogin = () => ({ status: 503 });
  clock.advance(56 * MINUTE);
  expect(await cloud.connect()).toBe(first);
  clock.advance(5 * MINUTE);
  await expect(cloud.connect()).rejects.toThrow('Keystone: cannot log in: HTTP 503');
});

test('failed logins back off from half a second to thirty, then recover', async () => {
  const { server, cloud, clock } = await setUp();
  server.refuseLogin = () => ({ status: 401 });
  for (const [tries, wait] of [500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000].entries()) {
    await expect(cloud.connect()).rejects.toThrow('the credentials are wrong');
    clock.advance(wait - 1);
    await expect(cloud.connect()).rejects.toThrow('the credentials are wrong');
    expect(server.logins).toHaveLength(tries + 1);
    clock.advance(1);
  }
  server.refuseLogin = undefined;
  await expect(cloud.connect()).resolves.toBeDefined();
});

test('a 401 brings a new login, and a late one for the old token does not', async () => {
  const { server, cloud } = await setUp();
  server.answer = ({ headers }) => ({
    status: headers['x-auth-token'] === 'token-1' ? 401 : 200,
    body: { ports: [] },
  });
  const first = await cloud.connect();
  await expect(first.list(PORT)).rejects.toThrow(CloudError);
  const second = await cloud.connect();
  expect(await second.list(PORT)).toEqual([]);
  await expect(first.list(PORT)).rejects.toThrow('HTTP 401');
  expect(await cloud.connect()).toBe(second);
});

test('401s that persist bring no storm of logins', async () => {
  const { server, cloud, clock } = await setUp();
  server.answer = () => ({ status: 401 });
  for (let tenth = 0; tenth < 100; tenth++) {
    await expect(cloud.connect().then((session) => session.list(PORT))).rejects.toThrow('HTTP 401');
    clock.advance(100);
  }
  expect(server.logins).toHaveLength(6);
});

test.each([
  ['unscoped', { project: undefined }],
  ['domain-scoped', { project: undefined, domain: { id: 'default' } }],
  ['scoped to a domain that acts as a project', { is_domain: true }],
])('a token that is %s is refused', async (_, change) => {
  const { server, cloud } = await setUp();
  Object.assign(server.token, change);
  await expect(cloud.connect()).rejects.toThrow('not scoped to a project');
});

test('a token with no project named is checked and used as it is', async () => {
  const { server, cloud } = await setUp('tenant-id=\ntoken=given');
  server.token.expires_at = '2030-01-01T01:00:00Z';
  await (await cloud.connect()).list(PORT);
  expect(server.logins).toMatchObject([{ method: 'GET', headers: { 'x-subject-token': 'given' } }]);
  expect(server.calls).toMatchObject([{ headers: { 'x-auth-token': 'given' } }]);
});

test.each([200, 400, 401, 403, 404, 500])('a %i that echoes credentials is not quoted', async (status) => {
  const { server, cloud, clock, logged } = await setUp();
  const session = await cloud.connect();
  server.answer = server.refuseLogin = ({ headers, body }) => {
    const message = JSON.stringify([headers, body]);
    return {
      status,
      body: { error: { message }, NeutronError: { type: message, message }, faultstring: message },
    };
  };
  clock.advance(56 * MINUTE);
  await cloud.connect();
  const errors = [await session.get(PORT, 'a').catch((error: unknown) => error)];
  clock.advance(5 * MINUTE);
  errors.push(await cloud.connect().catch((error: unknown) => error));
  expect(errors).toEqual([expect.any(CloudError), expect.any(CloudError)]);
  expect([...errors, ...logged].join()).not.toMatch(new RegExp(`${PASSWORD}|token-1`));
});

describe('the catalog', () => {
  test.each(['', '/', '/v2', '/v2.0', '/v2.0/'])('may end its URLs in "%s"', async (end) => {
    const { server, cloud } = await setUp();
    server.token.catalog = ['network', 'load-balancer'].map((type) =>
      service(type, `${server.url}/${type}${end}`),
    );
    const session = await cloud.connect();
    await session.list(PORT);
    await session.list(LOAD_BALANCER);
    const paths = server.calls.map(({ url }) => url.pathname);
    expect(paths).toEqual(['/network/v2.0/ports', '/load-balancer/v2/lbaas/loadbalancers']);
  });

  test('is narrowed by region and interface, past entries that make no sense', async () => {
    const { server, cloud } = await setUp('region=South\nos-endpoint-type=internal');
    server.token.catalog = [
      { type: 'network', endpoints: [7] },
      null,
      service('network', `${server.url}/wrong`, 'North', 'internal'),
      service('network', `${server.url}/wrong`, 'South'),
      service('network', `${server.url}/right`, 'South', 'internal'),
      service('load-balancer', `${server.url}/right`, 'South', 'internal'),
    ];
    await (await cloud.connect()).list(PORT);
    expect(server.calls.map(({ url }) => url.pathname)).toEqual(['/right/v2.0/ports']);
  });

  test.each([
    [
      'South',
      "has network endpoints in North, South; choose one with --cloud-region (the chart's cloudRegion)",
    ],
    ['North', 'has more than one public network endpoint'],
  ])('is ambiguous with a second Neutron in %s', async (region, message) => {
    const { server, cloud } = await setUp();
    server.token.catalog = [service('network', server.url), service('network', `${server.url}/b`, region)];
    await expect(cloud.connect()).rejects.toThrow(message);
  });

  test('names the region that it lacks', async () => {
    const { cloud } = await setUp('region=north');
    await expect(cloud.connect()).rejects.toThrow('has no public network endpoint in region "north"');
  });

  test('without Octavia in this region fails only load balancers, and is soon fetched again', async () => {
    const { server, cloud, clock } = await setUp();
    const whole = server.token.catalog;
    server.token.catalog = [service('network', server.url), service('load-balancer', server.url, 'South')];
    const session = await cloud.connect();
    expect(session.scope).toEqual({ project: 'ours', region: 'North' });
    expect(await session.list(PORT)).toEqual([]);
    await expect(session.get(LOAD_BALANCER, 'a')).rejects.toThrow('no public load-balancer endpoint');

    server.token.catalog = whole;
    clock.advance(500);
    expect((await cloud.connect()).scope.api).toBe('octavia');
  });
});

describe('a rotated file', () => {
  test('is used within a second, without waiting out the backoff', async () => {
    const { server, cloud, clock, configPath } = await setUp();
    server.refuseLogin = () => ({ status: 401 });
    for (let tries = 0; tries < 5; tries++) {
      clock.advance(MINUTE);
      await expect(cloud.connect()).rejects.toThrow(CloudError);
    }
    server.refuseLogin = undefined;
    writeFileSync(configPath, `${server.cloudConf}password=rotated`);
    clock.advance(1000);
    await cloud.connect();
    expect(server.logins.at(-1)?.body).toContain('"password":"rotated"');
  });

  test('that is broken leaves the last good one in use, and is logged once', async () => {
    const { server, cloud, clock, configPath, logged } = await setUp();
    const session = await cloud.connect();
    writeFileSync(configPath, `${server.cloudConf}password="rotated`);
    for (let checks = 0; checks < 3; checks++) {
      clock.advance(1000);
      expect(await cloud.connect()).toBe(session);
    }
    expect(logged.filter((line) => line.includes('cloud.conf:6: a double quote'))).toHaveLength(1);
    expect(logged.join()).not.toContain('rotated');
  });
});
