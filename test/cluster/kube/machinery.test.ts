import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Cache } from '../../../src/kube/cache.js';
import { connect as connectTo } from '../../../src/kube/connect.js';
import { Election } from '../../../src/kube/lease.js';
import { ServiceSchema } from '../../../src/kube/service.js';
import { systemClock } from '../../../src/support/clock.js';
import { ControlPlane, PROGRAM, run } from '../../lab/kube/index.js';
import { freePort } from '../../lab/net.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import { startApiProxy } from '../scenarios/harness/api-proxy.js';
import { Team } from '../scenarios/harness/cluster.js';

const log = pino({ level: 'silent' });
let plane: ControlPlane;
beforeAll(async () => void (plane = await ControlPlane.start()));
afterAll(() => plane?.stop());

function untilTestEnds(work: (signal: AbortSignal) => Promise<void>) {
  const stopping = new AbortController();
  const done = work(stopping.signal);
  const stop = () => (stopping.abort(), done);
  onTestFinished(stop);
  return stop;
}

/** Can swallow all traffic on the connections that are open, as a middlebox that has dropped them does. */
async function proxyToApiServer() {
  const sockets: Socket[] = [];
  const server = createServer((client) => {
    const upstream = connect(plane.port, '127.0.0.1');
    for (const socket of [client, upstream]) sockets.push(socket.on('error', () => undefined));
    client.pipe(upstream).pipe(client);
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void (server.close(), sockets.forEach((socket) => socket.destroy())));
  return { url: `https://127.0.0.1:${port}`, goSilent: () => sockets.forEach((socket) => socket.unpipe()) };
}

/** A cache of the team's Services, which reaches the API server through a proxy that can interfere. */
async function proxiedCache(team: Team, interfere: Parameters<typeof startApiProxy>[1]) {
  const account = `--serviceaccount=${team.namespace}:default`;
  await team.kubectl('create', 'rolebinding', 'view', '--clusterrole=view', account);
  const proxy = await startApiProxy(plane, interfere);
  onTestFinished(() => proxy.stop());
  const { api } = connectTo({
    kubeconfig: await eventually(() => plane.kubeconfigFor(team.namespace, 'default', proxy.url)),
  });
  const cache = new Cache({
    ...{ api, log, clock: systemClock, path: team.path(), schema: ServiceSchema },
    indexKeys: () => [],
    onChange: () => undefined,
  });
  return { api, cache, proxy };
}

test('those who ask during a slow listing share the next, which shows what the slow one missed', async () => {
  const team = await Team.join(plane);
  const held: (() => void)[] = [];
  let isHolding = false;
  const { cache } = await proxiedCache(team, async (moment) => {
    if (isHolding && moment === 'after') await new Promise<void>((release) => held.push(release));
    return undefined;
  });
  const { metadata } = await team.create('web');
  await eventually(() => cache.catchUp(0).then(() => cache.get(metadata.uid!)));

  isHolding = true;
  const slow = cache.catchUp(0);
  await eventually(() => held.length === 1);
  await team.annotate('web', { note: 'later' });
  const later: Promise<void>[] = [];
  for (const name of ['a', 'b', 'c']) {
    await team.create(name);
    later.push(cache.catchUp(0));
  }
  expect(held).toHaveLength(1);
  held[0]();
  await slow;
  await eventually(() => held.length === 2);
  held[1]();
  await Promise.all(later);
  expect(
    cache
      .all()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(['a', 'b', 'c', 'web']);
  expect(cache.get(metadata.uid!)?.annotations).toEqual({ note: 'later' });
});

describe('a cache of more than one page', () => {
  async function largeCache() {
    const team = await Team.join(plane);
    const create = async (name: string) =>
      (await team.create(name, { spec: { type: 'ClusterIP', clusterIP: 'None' } })).metadata.uid!;
    await Promise.all(Array.from({ length: 201 }, (_, index) => create(`inner-${index}`)));
    const faults = { refusesListings: false };
    const { api, cache, proxy } = await proxiedCache(team, async (_, { query }) =>
      faults.refusesListings && Number(query.get('limit')) > 1 ? 'drop' : undefined,
    );
    untilTestEnds((signal) => cache.run(signal));
    await eventually(() => cache.isFresh());
    return { api, cache, create, faults, stallWatch: () => proxy.stallWatches(team.path()) };
  }

  test('catches up with no listing while its watch works', async () => {
    const { cache, create, faults } = await largeCache();
    faults.refusesListings = true;
    // A write to any other kind of object can put the latest version ahead of the watch.
    let tries = 0;
    const uid = await eventually(async () => {
      const created = await create(`heir-${tries++}`);
      await cache.catchUp(0);
      return created;
    });
    expect(cache.get(uid)).toBeDefined();
  });

  test('trusts no watch that is ahead of the API server, as after a restore of etcd', async () => {
    const { api, cache, create, stallWatch } = await largeCache();
    stallWatch();
    const uid = await create('heir');
    const list = api.list.bind(api);
    api.list = (path, query) =>
      query?.limit === '1'
        ? Promise.resolve({ metadata: { resourceVersion: '2' }, items: [] })
        : list(path, query);
    await cache.catchUp(0);
    expect(cache.get(uid)?.name).toBe('heir');
  });

  test('finds what a stalled watch has missed, or fails', async () => {
    const { cache, create, faults, stallWatch } = await largeCache();
    stallWatch();
    const uid = await create('heir');
    faults.refusesListings = true;
    await expect(cache.catchUp(0)).rejects.toThrow();
    expect(cache.get(uid)).toBeUndefined();
    faults.refusesListings = false;
    await cache.catchUp(0);
    expect(cache.get(uid)?.name).toBe('heir');
  });
});

test('a cache knows when its watch has gone silent, and recovers from that and from a restart', async () => {
  const team = await Team.join(plane);
  await team.kubectl(
    'create',
    'rolebinding',
    'view',
    '--clusterrole=view',
    `--serviceaccount=${team.namespace}:default`,
  );
  const proxy = await proxyToApiServer();
  const { api } = connectTo({
    kubeconfig: await eventually(() => plane.kubeconfigFor(team.namespace, 'default', proxy.url)),
  });
  const ends: string[] = [];
  const cache = new Cache({
    ...{ api, log, clock: systemClock, path: team.path(), schema: ServiceSchema },
    indexKeys: ({ name }) => [name],
    onChange: ({ before, after, final }) =>
      void (after || ends.push(`${before?.name} ${final ? 'seen' : 'unseen'}`)),
  });
  const names = () => cache.all().map(({ name }) => name);
  await team.create('first');
  untilTestEnds((signal) => cache.run(signal));
  await eventually(() => cache.demandCurrent() && names().includes('first'));

  proxy.goSilent();
  await team.delete('first');
  await team.create('second');
  await eventually(() => !cache.demandCurrent());
  await expectEventually(() => expect(names()).toEqual(['second']), { timeout: 60_000 });
  expect(ends).toEqual(['first seen']);

  await plane.restartApiServer();
  await team.create('third');
  await expectEventually(() => expect(names().sort()).toEqual(['second', 'third']), { timeout: 60_000 });
});

test('one candidate leads at a time, a paused one knows that it has lost, and a stopped one hands over', async () => {
  const { api } = connectTo({ kubeconfig: plane.kubeconfig });
  let suspended = 0;
  const clock = { ...systemClock, now: () => Date.now() + suspended };
  const leading = new Set<string>();
  let most = 0;
  const candidates = ['a', 'b'].map((identity) => {
    const election = new Election({
      api,
      clock,
      log,
      namespace: 'default',
      name: 'test',
      identity,
      duration: 6000,
    });
    const lead = async (term: AbortSignal) => {
      most = Math.max(most, leading.add(identity).size);
      await once(term, 'abort');
      leading.delete(identity);
    };
    return { identity, election, stop: untilTestEnds((signal) => election.run(lead, signal)) };
  });
  await eventually(() => leading.size === 1);
  const [first, second] = leading.has('a') ? candidates : candidates.toReversed();

  suspended = 4000;
  expect(first.election.isLeader()).toBe(false);
  suspended = 0;
  await first.stop();
  const lease = await plane.api.get<{ spec: { holderIdentity?: string } }>(
    '/apis/coordination.k8s.io/v1/namespaces/default/leases/test',
  );
  expect(lease.spec.holderIdentity).not.toBe(first.identity);
  await eventually(() => leading.has(second.identity));
  expect(most).toBe(1);
});

test('a leader begins a new term when its Lease goes back in time, as after a restore of etcd', async () => {
  const { api } = connectTo({ kubeconfig: plane.kubeconfig });
  let backup: unknown;
  let isRestored = false;
  const restorable = Object.assign(Object.create(api), {
    async get(path: string) {
      const stored = await api.get(path);
      backup ??= stored;
      return isRestored ? backup : stored;
    },
  });
  const terms: AbortSignal[] = [];
  const names = { namespace: 'default', name: 'restored', identity: 'a' };
  // So long a Lease would not lapse within this test.
  const clock = { ...systemClock, sleep: (_: number, signal?: AbortSignal) => systemClock.sleep(20, signal) };
  const election = new Election({ api: restorable, clock, log, ...names, duration: 600_000 });
  untilTestEnds((signal) =>
    election.run(async (term) => void (terms.push(term), await once(term, 'abort')), signal),
  );
  await eventually(() => backup);

  isRestored = true;
  await eventually(() => terms[0].aborted);
  isRestored = false;
  await eventually(() => terms.length === 2 && election.isLeader());
});

describe('start-up stops with one line that names the cause and the fix', () => {
  const config = (text: string) => {
    const path = join(plane.directory, 'cloud.conf');
    writeFileSync(path, text);
    return `--cloud-config=${path}`;
  };
  const good = () => [
    config(
      '[Global]\nauth-url=http://127.0.0.1:9/v3\napplication-credential-id=a\napplication-credential-secret=b\n',
    ),
    '--cluster-name=prod',
  ];

  test.each([
    ['a bad flag', () => ['--settle=5'], {}, /--settle.*such as 90s/],
    ['a misspelt flag', () => ['--mdoe', 'hold'], {}, /Did you mean --mode/],
    ['a bad variable', good, { MOORING_NO_WEBHOOK: 'maybe' }, /MOORING_NO_WEBHOOK.*true or false/],
    ['no cluster name', () => good().slice(0, 1), {}, /--cluster-name is missing/],
    [
      'an unreadable cloud.conf',
      () => ['--cloud-config=/nowhere/cloud.conf'],
      { MOORING_CLUSTER_NAME: 'prod' },
      /\/nowhere\/cloud.conf.*does not exist; check the path/,
    ],
    ['an unreadable kubeconfig', () => [...good(), '--kubeconfig=/nowhere'], {}, /kubeconfig.*\/nowhere/],
    [
      'a missing CRD',
      good,
      {},
      /CRD loadbalancerrecords.mooring.internal is not installed; install the Helm chart/,
    ],
  ])('%s', async (_name, flags, env, expected) => {
    const { code, output } = await run(process.execPath, [PROGRAM, 'serve', ...flags()], {
      env: { KUBECONFIG: plane.kubeconfig, ...env },
    });
    expect(output).toMatch(/^mooring: .*\n$/);
    expect(output).toMatch(expected);
    expect(code).toBe(1);
  });
});
