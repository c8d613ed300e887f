import { once } from 'node:events';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { KubeConfig, type V1Service } from '@kubernetes/client-node';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { KubeApi } from '../../../src/kube/api.js';
import { SetupError } from '../../../src/support/errors.js';
import { startCertificates, type Certificates } from '../../../src/tls/certificates.js';
import { OVERLAP, PROPAGATION } from '../../../src/tls/rotation.js';
import { CHART, ControlPlane, ServiceProxy, succeeded } from '../../lab/kube/index.js';
import { SkippingClock } from '../../lab/kube/skipping-clock.js';
import { projectFiles } from '../../lab/kube/volume.js';
import { freePort } from '../../lab/net.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import {
  bundles,
  CONFIGURATIONS,
  loadBalancer,
  ownFiles,
  SECRET,
  SERVICES,
  setBundle,
  underTraffic,
  YEAR,
} from '../../support/installed.js';

const NAMESPACE = 'kube-system';

let plane: ControlPlane;
const port = await freePort();

beforeAll(async () => {
  plane = await ControlPlane.start();
  const values = `clusterName=lab,webhook.failurePolicy=Fail,service.port=${port}`;
  await succeeded(plane.helm('install', 'mooring', CHART, '-n', NAMESPACE, '--set', values));
});
afterAll(() => plane?.stop());

const wipeSecret = () => plane.api.patch(SECRET, { data: null });
const wipeAll = () =>
  Promise.all([wipeSecret(), ...CONFIGURATIONS.map((path) => setBundle(plane, path, ''))]);

const bundleSizes = async () => (await bundles(plane)).map(({ length }) => length);
const versionOf = async (path: string) => (await plane.api.get(path)).metadata.resourceVersion;

async function startReplica(
  clock = new SkippingClock(),
  options: { tlsDir?: string; account?: string } = {},
) {
  const config = new KubeConfig();
  config.loadFromFile(await plane.kubeconfigFor(NAMESPACE, options.account ?? 'mooring'));
  const api = new KubeApi(config);
  const stop = new AbortController();
  onTestFinished(() => {
    stop.abort();
    api.close();
  });
  const warnings: string[] = [];
  const log = pino({ level: 'warn' }, { write: (line) => warnings.push(line) });
  const common = { api, clock, log, name: 'mooring', namespace: NAMESPACE, signal: stop.signal };
  return Object.assign(await startCertificates({ ...common, tlsDir: options.tlsDir }), { warnings });
}

const startTwo = (clock: SkippingClock) => Promise.all([startReplica(clock), startReplica(clock)]);

/** Allows everything, and ends each connection, so that every request tests the certificate. */
async function serveWebhook(certificates: Certificates) {
  const server = createServer(certificates.current(), async (request, response) => {
    const { request: review, ...type } = (await json(request)) as { request: { uid: string } };
    response.writeHead(200, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify({ ...type, response: { uid: review.uid, allowed: true } }));
  });
  certificates.onChange((pair) => server.setSecureContext(pair));
  const address = { host: '127.0.0.1', port: await freePort() };
  await once(server.listen(address), 'listening');
  onTestFinished(() => void server.close());
  return address;
}

const createService = () => plane.api.create(`${SERVICES}?dryRun=All`, loadBalancer());

/** Creates Services without a pause while `change` runs, and fails if the API server refuses any. */
async function losingNoRequest(replicas: Certificates[], change: () => Promise<void>): Promise<void> {
  const endpoints = await Promise.all(replicas.map(serveWebhook));
  const { spec } = await plane.api.get<V1Service>(`/api/v1/namespaces/${NAMESPACE}/services/mooring`);
  const proxy = await ServiceProxy.start({ host: spec!.clusterIP!, port }, () => endpoints);
  onTestFinished(() => proxy.stop());
  await eventually(createService);

  await underTraffic(createService, change);
}

const allServeOneOtherThan = (replicas: Certificates[], old: string) =>
  eventually(() => {
    const served = new Set(replicas.map((replica) => replica.current().cert));
    return served.size === 1 && !served.has(old);
  });

/** Walks the clock through a change of CA, checking each stage. */
async function followRotation(clock: SkippingClock, replicas: Certificates[], old: string): Promise<void> {
  await expectEventually(async () => expect(await bundleSizes()).toEqual([2, 2]));
  for (const replica of replicas) expect(replica.current().cert).toBe(old);
  await eventually(() => {
    clock.skip(PROPAGATION / 4);
    return replicas.every((replica) => replica.current().cert !== old);
  });
  await allServeOneOtherThan(replicas, old);
}

test('replicas that start together agree on one CA, and a later one writes nothing', async () => {
  await wipeAll();
  const clock = new SkippingClock();
  const [first, second] = await startTwo(clock);

  expect(second.current()).toEqual(first.current());
  expect(await bundleSizes()).toEqual([1, 1]);
  const versions = () => Promise.all([SECRET, ...CONFIGURATIONS].map(versionOf));
  const before = await versions();

  clock.skip(YEAR / 2);
  expect((await startReplica(clock)).current()).toEqual(first.current());
  expect(await versions()).toEqual(before);
  expect([...first.warnings, ...second.warnings]).toEqual([]);
});

test('a certificate is renewed without losing a request', async () => {
  await wipeAll();
  const clock = new SkippingClock(-0.7 * YEAR);
  const replicas = await startTwo(clock);
  const old = replicas[0].current().cert;

  await losingNoRequest(replicas, async () => {
    clock.skip(0.7 * YEAR);
    await allServeOneOtherThan(replicas, old);
  });

  expect(replicas[0].expiresAt()).toBeGreaterThan(Date.now() + 0.99 * YEAR);
  expect(await bundleSizes()).toEqual([1, 1]);
});

test('a CA is renewed, and the old one retired, without losing a request', async () => {
  await wipeAll();
  const clock = new SkippingClock(-7 * YEAR);
  const replicas = await startTwo(clock);
  const expired = replicas[0].current().cert;
  clock.skip(6.6 * YEAR);
  await allServeOneOtherThan(replicas, expired);
  const old = replicas[0].current().cert;

  await losingNoRequest(replicas, async () => {
    clock.skip(0.4 * YEAR);
    await followRotation(clock, replicas, old);
    clock.skip(OVERLAP);
    await expectEventually(async () => expect(await bundleSizes()).toEqual([1, 1]));
  });
});

test('a deleted Secret is made again, once, without losing a request', async () => {
  await wipeAll();
  const clock = new SkippingClock();
  const replicas = await startTwo(clock);
  const old = replicas[0].current().cert;

  await losingNoRequest(replicas, async () => {
    await plane.api.delete(SECRET);
    await followRotation(clock, replicas, old);
  });
});

test('wiped caBundles heal', async () => {
  await wipeAll();
  await startReplica();
  const before = await bundles(plane);

  for (const path of CONFIGURATIONS) await setBundle(plane, path, '');

  await expectEventually(async () => expect(await bundles(plane)).toEqual(before));
});

test("the operator's own files are reloaded, a bad pair is not, and the Secret is untouched", async () => {
  const [first, second] = await Promise.all([ownFiles(), ownFiles(), wipeAll()]);
  const version = await versionOf(SECRET);
  const tlsDir = join(plane.directory, 'own');
  projectFiles(tlsDir, first);
  const clock = new SkippingClock();
  const replica = await startReplica(clock, { tlsDir });

  await losingNoRequest([replica], async () => {
    projectFiles(tlsDir, { ...first, 'tls.key': second['tls.key'] });
    await expectEventually(() => expect(replica.warnings.join()).toContain('tls.crt and tls.key are not'));
    projectFiles(tlsDir, second);
    await followRotation(clock, [replica], first['tls.crt']);
  });

  expect(replica.current().cert).toBe(second['tls.crt']);
  expect(await versionOf(SECRET)).toBe(version);
});

test('files without a CA need no permission at all', async () => {
  const files = await ownFiles();
  const tlsDir = join(plane.directory, 'no-ca');
  projectFiles(tlsDir, { 'tls.crt': files['tls.crt'], 'tls.key': files['tls.key'] });

  const replica = await startReplica(undefined, { tlsDir, account: 'default' });

  expect(replica.current().cert).toBe(files['tls.crt']);
});

test.each([
  [{ account: 'default' }, /^may not get, watch, patch secrets\/mooring-tls in namespace kube-system: .*$/],
  [{ tlsDir: '/no/such/folder' }, /^--tls-dir \/no\/such\/folder: there is no tls\.crt; .*$/],
])('start-up with %j stops with one line', async (options, line) => {
  const error = await startReplica(undefined, options).catch((error) => error);
  expect(error).toBeInstanceOf(SetupError);
  expect(error.message).toMatch(line);
});
