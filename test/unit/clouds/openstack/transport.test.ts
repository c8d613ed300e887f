import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import forge from 'node-forge';
import { describe, expect, test } from 'vitest';
import { CloudError, Unconfirmed } from '../../../../src/clouds/cloud.js';
import type { OpenStackOptions } from '../../../../src/clouds/openstack/connect.js';
import { FLOATING_IP, PORT } from '../../../../src/clouds/openstack/kinds.js';
import { proxyFromEnvironment } from '../../../../src/support/proxy.js';
import { createAuthority, issueServingCertificate } from '../../../../src/tls/x509.js';
import { freePort } from '../../../lab/net.js';
import { expectEventually } from '../../../lab/expect.js';
import { eventually } from '../../../lab/wait.js';
import { openClient, TIMEOUT } from '../../../support/openstack/client.js';
import { writeFiles } from '../../../support/files.js';
import { listen, startScriptedCloud } from '../../../support/openstack/scripted-cloud.js';

const ADDRESS = { kind: FLOATING_IP, id: 'a', project: 'ours', name: '', description: '' };
const QUICKLY = { interval: 2 };

async function setUp(options: Partial<OpenStackOptions> = {}) {
  const server = await startScriptedCloud();
  const client = await openClient(server.cloudConf, options);
  return { server, ...client, session: await client.cloud.connect() };
}

describe('a failure is one stable line', () => {
  test.each([
    ['the headers', () => undefined],
    ['the body', (response: ServerResponse) => void response.write('{"ports": [')],
  ])('when it waits in vain for %s', async (_, stall) => {
    const { server, session, clock } = await setUp();
    let hungUp: Promise<unknown> | undefined;
    server.answer = (_, response) => {
      hungUp = once(response, 'close');
      return stall(response);
    };
    const listing = session.list(PORT);
    await eventually(() => server.calls.length === 1, QUICKLY);
    clock.advance(TIMEOUT);
    await expect(listing).rejects.toEqual(new CloudError('Neutron: cannot list ports: no answer in 45 s'));
    await hungUp;
  });

  test('when the reply is cut short', async () => {
    const { server, session } = await setUp();
    server.answer = (_, response) => void response.write('{"ports": []}', () => response.destroy());
    await expect(session.list(PORT)).rejects.toThrow(/^Neutron: cannot list ports: the connection was cut$/);
  });

  test('when nothing listens', async () => {
    const { cloud } = await openClient(`[Global]\nauth-url=http://127.0.0.1:${await freePort()}\ntoken=t`);
    await expect(cloud.connect()).rejects.toThrow(/^Keystone: cannot log in: connection refused$/);
  });

  test('when it is redirected, which is not followed', async () => {
    const { server, session } = await setUp();
    server.answer = () => ({ status: 307, headers: { location: `${server.url}/elsewhere` } });
    await expect(session.list(PORT)).rejects.toThrow('redirects are not followed');
    expect(server.calls).toHaveLength(1);
  });

  test('when the client is closed under it', async () => {
    const { server, session, cloud } = await setUp({ requestsPerSecond: 2 });
    server.answer = () => undefined;
    const outcomes = Promise.allSettled([session.list(PORT), session.list(PORT)]);
    await eventually(() => server.calls.length === 1, QUICKLY);
    await cloud.close();
    expect(await outcomes).toEqual(Array(2).fill({ status: 'rejected', reason: expect.any(CloudError) }));
  });
});

test('after a burst of one second, requests keep to the rate', async () => {
  const { server, session, clock } = await setUp({ requestsPerSecond: 4 });
  clock.advance(10_000);
  const listings = Promise.all(Array.from({ length: 6 }, () => session.list(PORT)));
  for (const sent of [4, 5]) {
    await expectEventually(
      () => expect([server.calls.length, clock.waits()]).toEqual([sent, [250]]),
      QUICKLY,
    );
    clock.advance(250);
  }
  await listings;
});

test.each([
  [429, '7', 7000],
  [503, 'Tue, 01 Jan 2030 00:00:09 GMT', 9000],
  [429, '86400', 30_000],
])('a %i with Retry-After: %s pauses other calls for %i ms', async (status, retryAfter, pause) => {
  const { server, session, clock } = await setUp();
  server.answer = () => ({ status, headers: { 'retry-after': retryAfter } });
  await expect(session.list(PORT)).rejects.toThrow(`HTTP ${status}`);

  server.answer = () => ({ status: 204 });
  const tagging = session.addTag(ADDRESS, 'a');
  await expectEventually(() => expect(clock.waits()).toEqual([pause]), QUICKLY);
  await expect(session.delete(ADDRESS)).rejects.toThrow('the cloud has asked for a pause');
  clock.advance(pause);
  await tagging;
  expect(server.calls).toHaveLength(2);
});

describe('after a 5xx', () => {
  const NO_PORTS = { status: 200, body: { ports: [] } };

  async function afterOneAnswer(status: number) {
    const client = await setUp();
    await client.session.list(PORT);
    client.server.answer = () => ({ status });
    return { ...client, sent: () => client.server.calls.slice(1).map(({ method }) => method) };
  }

  test('a read is tried five times, and then fails', async () => {
    const { session, sent } = await afterOneAnswer(503);
    await expect(session.list(PORT)).rejects.toThrow('HTTP 503');
    expect(sent()).toEqual(Array(5).fill('GET'));
  });

  test('a read outlasts a few failures of a flaky cloud', async () => {
    const { server, session, sent } = await afterOneAnswer(503);
    server.answer = () => (sent().length % 5 === 0 ? NO_PORTS : { status: 503 });
    for (let read = 0; read < 3; read++) expect(await session.list(PORT)).toEqual([]);
  });

  test('a cloud that has just gone down gets one request for each read, until it answers again', async () => {
    const { server, session, sent } = await afterOneAnswer(503);
    for (let read = 0; read < 50; read++) await expect(session.list(PORT)).rejects.toThrow('HTTP 503');
    expect(sent().length).toBeLessThan(60);

    const replies = [NO_PORTS, { status: 503 }, NO_PORTS];
    server.answer = () => replies.shift();
    for (let read = 0; read < 2; read++) expect(await session.list(PORT)).toEqual([]);
  });

  test.each([500, 502, 503, 504])('no write is sent again: %i', async (status) => {
    const { session, sent } = await afterOneAnswer(status);
    await expect(session.delete(ADDRESS)).rejects.toThrow(`HTTP ${status}`);
    await expect(session.addTag(ADDRESS, 'a')).rejects.toThrow(`HTTP ${status}`);
    expect(sent().filter((method) => method !== 'GET')).toEqual(['DELETE', 'PUT']);
  });
});

describe.each([
  ['is reset', (response: ServerResponse) => void response.socket?.resetAndDestroy()],
  ['is closed with no reply', (response: ServerResponse) => void response.destroy()],
  [
    'is cut within the reply',
    (response: ServerResponse) => void response.write('{', () => response.destroy()),
  ],
])('when the connection %s', (_, cut) => {
  async function afterOneAnswer() {
    const client = await setUp();
    await client.session.list(PORT);
    client.server.answer = (_, response) => cut(response);
    return { ...client, sent: () => client.server.calls.slice(1).map(({ method }) => method) };
  }

  test('a read is tried again', async () => {
    const { server, session, sent } = await afterOneAnswer();
    server.answer = (_, response) =>
      sent().length < 5 ? cut(response) : { status: 200, body: { ports: [] } };
    expect(await session.list(PORT)).toEqual([]);
  });

  test('every time, reads fail, and soon get one try each', async () => {
    const { session, sent } = await afterOneAnswer();
    for (let read = 0; read < 20; read++) await expect(session.list(PORT)).rejects.toThrow('was cut');
    expect(sent()).toHaveLength(5 + 19);
  });

  test('no write is sent again', async () => {
    const { session, sent } = await afterOneAnswer();
    await expect(session.delete(ADDRESS)).rejects.toBeInstanceOf(Unconfirmed);
    await expect(session.addTag(ADDRESS, 'a')).rejects.toThrow('was cut');
    expect(sent()).toEqual(['DELETE', 'PUT']);
  });
});

test('a delete does not wait in line, where the reads that justify it would grow old', async () => {
  const { server, session, clock } = await setUp({ requestsPerSecond: 1 });
  server.answer = () => ({ status: 204 });
  const tagging = session.addTag(ADDRESS, 'a');
  await expectEventually(() => expect(clock.waits()).toEqual([1000]), QUICKLY);
  await session.delete(ADDRESS);
  clock.advance(2000);
  await tagging;
  expect(server.calls.map(({ method }) => method)).toEqual(['DELETE', 'PUT']);
});

test('the write gate is asked after the wait, and a refused write is never sent', async () => {
  let refusal: string | undefined = undefined;
  const { server, session, clock } = await setUp({ requestsPerSecond: 1, writeGate: () => refusal });
  const tagging = session.addTag(ADDRESS, 'a');
  await expectEventually(() => expect(clock.waits()).toEqual([1000]), QUICKLY);
  refusal = 'not the leader';
  clock.advance(1000);
  await expect(tagging).rejects.toThrow('not the leader');
  await expect(session.delete(ADDRESS)).rejects.toEqual(
    new CloudError('Neutron: cannot delete floating IP a: not the leader'),
  );

  clock.advance(2000);
  await session.list(PORT);
  expect(server.calls.map(({ method }) => method)).toEqual(['GET']);
});

test('a gate that is shut lets a login through, and no tag', async () => {
  const { server, session } = await setUp({ writeGate: () => 'audit mode' });
  await expect(session.addTag(ADDRESS, 'a')).rejects.toThrow('audit mode');
  expect(await session.list(PORT)).toEqual([]);
  expect(server.calls.map(({ method }) => method)).toEqual(['GET']);
});

describe('TLS', async () => {
  /** Loopback by definition, but not a name that is exempt from proxies. */
  const PROXIED_HOST = 'cloud.localhost';
  const [authority, other] = await Promise.all([createAuthority(Date.now()), createAuthority(Date.now())]);
  const serving = await issueServingCertificate(authority, ['127.0.0.1', PROXIED_HOST], Date.now());
  const pems = () => writeFiles({ ca: authority.cert, cert: other.cert, key: other.key });

  test('a private CA is trusted only once it is named, also by rotating its file', async () => {
    const server = await startScriptedCloud(serving);
    const { cloud: plain } = await openClient(server.cloudConf);
    await expect(plain.connect()).rejects.toThrow('not signed by a trusted CA');

    const file = pems()('cert');
    const { cloud, clock } = await openClient(`${server.cloudConf}ca-file=${file}`);
    await expect(cloud.connect()).rejects.toThrow('not signed by a trusted CA');
    writeFileSync(file, other.cert + authority.cert);
    clock.advance(1000);
    expect(await (await cloud.connect()).list(PORT)).toEqual([]);
  });

  test('an intermediate CA is enough, as it is for the controller', async () => {
    const resigned = forge.pki.certificateFromPem(authority.cert);
    resigned.setIssuer(forge.pki.certificateFromPem(other.cert).subject.attributes);
    resigned.sign(forge.pki.privateKeyFromPem(other.key), forge.md.sha256.create());
    const intermediate = forge.pki.certificateToPem(resigned);
    const server = await startScriptedCloud({ ...serving, cert: serving.cert + intermediate });

    const file = writeFiles({ intermediate })('intermediate');
    const { cloud } = await openClient(`${server.cloudConf}ca-file=${file}`);
    expect(await (await cloud.connect()).list(PORT)).toEqual([]);
  });

  test('tls-insecure turns verification off', async () => {
    const server = await startScriptedCloud(serving);
    const { cloud } = await openClient(`${server.cloudConf}tls-insecure=true`);
    await expect(cloud.connect()).resolves.toBeDefined();
  });

  test('a client certificate is presented', async () => {
    const server = await startScriptedCloud({ ...serving, requestCert: true, rejectUnauthorized: false });
    let presented: string | undefined;
    server.refuseLogin = (_, { socket }) => {
      presented = (socket as TLSSocket).getPeerX509Certificate()?.toString();
      return { status: 401 };
    };
    const path = pems();
    const files = `ca-file=${path('ca')}\ncert-file=${path('cert')}\nkey-file=${path('key')}`;
    await expect((await openClient(server.cloudConf + files)).cloud.connect()).rejects.toThrow('HTTP 401');
    expect(presented).toBe(other.cert);
  });

  test("HTTPS_PROXY carries the requests, with the cloud's CA and its own password", async () => {
    const server = await startScriptedCloud(serving, PROXIED_HOST);
    const proxy = createServer().on('connect', ({ headers }, client) => {
      if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`)
        return client.end('HTTP/1.1 407 No\r\n\r\n');
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(client, connect(Number(new URL(server.url).port), '127.0.0.1'), client, () => undefined);
    });
    const address = `127.0.0.1:${await listen(proxy)}`;
    const conf = `${server.cloudConf}ca-file=${pems()('ca')}`;

    const wrong = await openClient(conf, { env: { HTTPS_PROXY: `http://me:wrong@${address}` } });
    await expect(wrong.cloud.connect()).rejects.toThrow(/^Keystone: cannot log in: the proxy did not open/);
    const right = await openClient(conf, { env: { HTTPS_PROXY: `http://me:p%40ss@${address}` } });
    expect(await (await right.cloud.connect()).list(PORT)).toEqual([]);
  });
});

describe('the choice of proxy', () => {
  test.each([
    ['', 'https://api.example', true],
    ['', 'http://api.example', false],
    ['', 'https://localhost', false],
    ['', 'https://127.9.9.9', false],
    ['', 'https://[::1]', false],
    ['*', 'https://api.example', false],
    ['other, Example', 'https://api.example', false],
    ['example', 'https://badexample', true],
    ['.api.example', 'https://api.example', true],
    ['*.example', 'https://api.example', false],
    ['api.example:443', 'https://api.example', false],
    ['api.example:443', 'https://api.example:5000', true],
    ['192.0.2.0/25', 'https://192.0.2.9:5000', false],
    ['192.0.2.0/25,192.0.2.0/99', 'https://192.0.2.200', true],
    ['2001:db8::/32', 'https://[2001:db8::5]', false],
    ['[2001:db8:0::5]:443', 'https://[2001:db8::5]', false],
  ])('with NO_PROXY=%j, %s is proxied: %s', (list, url, isProxied) => {
    const proxyFor = proxyFromEnvironment({ https_proxy: '127.0.0.1:3128', NO_PROXY: list });
    expect(proxyFor(new URL(url))).toBe(isProxied ? 'http://127.0.0.1:3128' : undefined);
  });

  test('a broken proxy URL is refused without being shown', () => {
    const read = () => proxyFromEnvironment({ HTTPS_PROXY: 'http://me:hunter2@' });
    expect(read).toThrow(/^HTTPS_PROXY is not a proxy's URL; write it as http:\/\/HOST:PORT$/);
  });
});
