import { beforeEach, describe, expect, test } from 'vitest';
import { CloudError, type CloudSession } from '../../../../src/clouds/cloud.js';
import { gce } from '../../../../src/conventions/gce/index.js';
import { takeSnapshot } from '../../../../src/guard/snapshot.js';
import { systemClock } from '../../../../src/support/clock.js';
import {
  GLOBAL,
  HOST_PROJECT,
  pathOf,
  PROJECT,
  REGION,
  REGIONAL,
  type ComputeSimulator,
  type Fault,
} from '../../../lab/gce/index.js';
import { eventually } from '../../../lab/wait.js';
import { MOORING, sessionOn, startSimulator } from '../../../support/gce/client.js';

const { kinds } = gce({ project: PROJECT, networkProject: PROJECT, region: REGION });
const CHECK = 'HTTP health check';
const USERS = { kind: 'target pool', field: 'uses', value: `${CHECK}/global/probe` } as const;

let simulator: ComputeSimulator;
let session: CloudSession;
beforeEach(async () => {
  simulator = await startSimulator();
  session = await sessionOn(simulator);
});

async function makeCheck() {
  const row = simulator.model.insert(`${GLOBAL}/httpHealthChecks`, { name: 'probe' });
  const [resource] = await session.search({ kind: CHECK, field: 'name', value: 'probe' });
  return { row, resource };
}

const makePool = (region: string, name: string, ...healthChecks: string[]) =>
  simulator.model.insert(`projects/shop/regions/${region}/targetPools`, { name, healthChecks });

const names = (resources: { name: string }[]) => resources.map(({ name }) => name);

test('a delete that is no longer justified is not sent', async () => {
  const { resource } = await makeCheck();
  expect(await session.delete(resource, () => false)).toMatchObject({ outcome: 'later' });
  expect(await session.get(CHECK, resource.id)).toEqual(resource);
  expect(await session.delete(resource, () => true)).toEqual({ outcome: 'requested' });
});

describe('the quota', () => {
  test('is that of static or of in-use addresses, whichever has less room', async () => {
    simulator.model.insert(`${REGIONAL}/addresses`, { name: 'idle' });
    simulator.model.insert(`${REGIONAL}/addresses`, { name: 'private', addressType: 'INTERNAL' });
    for (const name of ['a', 'b']) simulator.model.insert(`${REGIONAL}/forwardingRules`, { name });

    Object.assign(simulator.quotas, { STATIC_ADDRESSES: 8, IN_USE_ADDRESSES: 8 });
    expect(await session.addressQuota?.()).toEqual({ kind: 'external IP', used: 2, limit: 8 });
    simulator.quotas.IN_USE_ADDRESSES = -1;
    expect(await session.addressQuota?.()).toEqual({ kind: 'static IP', used: 1, limit: 8 });
    simulator.quotas.STATIC_ADDRESSES = -1;
    expect(await session.addressQuota?.()).toMatchObject({ limit: undefined });
  });

  test.each<Fault>([
    { kind: 'error', status: 403, reason: 'forbidden' },
    { kind: 'reply', status: 200, body: { kind: 'compute#region', quotas: [] } },
  ])('is an error when the region does not show it: %j', async (fault) => {
    simulator.inject({}, fault);
    await expect(session.addressQuota?.()).rejects.toThrow('Compute: cannot read the quota');
  });
});

describe('reading', () => {
  test("a target pool's backends are its instances", async () => {
    const instances = ['a', 'b'].map(
      (name) => `https://www.googleapis.com/compute/v1/projects/shop/zones/us-central1-a/instances/${name}`,
    );
    simulator.model.update(pathOf(makePool('us-central1', 'web')), { instances });
    const [pool] = await session.list('target pool');
    expect((await session.withBackends(pool)).backends).toEqual(
      ['a', 'b'].map((server) => ({ server, createdAt: pool.createdAt })),
    );
  });

  test("a reply tells how far Compute's clock is ahead", async () => {
    const early = await sessionOn(simulator, { clock: { ...systemClock, now: () => Date.now() - 600_000 } });
    expect(early.clockOffset(CHECK)).toBeUndefined();
    await early.list(CHECK);
    expect(early.clockOffset(CHECK)).toBeCloseTo(600_000, -4);
  });

  test('an ID finds its resource again, and not a replacement of the same name', async () => {
    const { row, resource } = await makeCheck();
    expect(await session.get(CHECK, resource.id)).toEqual(resource);
    expect(resource.createdAt).toBe(Date.parse(String(row.creationTimestamp)));
    simulator.model.remove(pathOf(row));
    expect(await session.get(CHECK, resource.id)).toBeUndefined();
    const replacement = await makeCheck();
    expect(await session.get(CHECK, resource.id)).toBeUndefined();
    expect((await session.delete(resource)).outcome).toBe('later');
    expect(simulator.model.all()).toEqual([replacement.row]);
  });

  test('the users of a check are found in every region and on every page, as in a snapshot', async () => {
    const { row } = await makeCheck();
    makePool('asia-east1', 'far', row.selfLink);
    for (const name of ['a', 'b', 'c']) makePool('europe-west1', name);
    makePool('us-central1', 'near', row.selfLink);
    simulator.options.pageSize = 2;
    expect(names(await session.search(USERS))).toEqual(['far', 'near']);
    expect(names(await (await takeSnapshot(session, kinds)).search(USERS))).toEqual(['far', 'near']);
  });

  test('an unreachable region leaves unknown what it could use, and nothing else', async () => {
    simulator.options.unreachable = ['regions/asia-east1'];
    await expect(session.search(USERS)).rejects.toThrow('regions/asia-east1 is unreachable');
    expect(await session.search({ ...USERS, value: 'target pool/us-central1/web' })).toEqual([]);
  });

  test('an odd row spoils only the search that it may answer', async () => {
    const { row } = await makeCheck();
    const pool = makePool('asia-east1', 'odd');
    simulator.model.update(pathOf(pool), { id: 7 });
    expect(await session.search(USERS)).toEqual([]);
    simulator.model.update(pathOf(pool), { healthChecks: [row.selfLink] });
    await expect(session.search(USERS)).rejects.toThrow('may match is unreadable');
  });

  const kind = 'compute#targetPoolAggregatedList';
  test.each<[string, Fault, string]>([
    ['a rate limit sent as 403', { kind: 'error', status: 403, reason: 'rateLimitExceeded' }, 'rate limit'],
    ['a rate limit sent as 429', { kind: 'error', status: 429, reason: 'rateLimitExceeded' }, 'rate limit'],
    ['a missing permission', { kind: 'error', status: 403, reason: 'forbidden' }, 'role in project shop'],
    ['an outage', { kind: 'error', status: 503, reason: 'backendError' }, 'HTTP 503'],
    [
      'a 404 about something else',
      { kind: 'error', status: 404, reason: 'notFound' },
      'not for the resource',
    ],
    ['an empty object', { kind: 'reply', status: 200, body: {} }, 'not the expected reply'],
  ])('%s is unknown, never absent', async (_, fault, words) => {
    const { resource } = await makeCheck();
    simulator.inject({}, fault);
    // A session each, since a rate limit makes one pause.
    const [one, other] = [await sessionOn(simulator), await sessionOn(simulator)];
    for (const read of [() => one.get(CHECK, resource.id), () => other.list(CHECK)]) {
      const reading = read();
      await expect(reading).rejects.toThrow(CloudError);
      await expect(reading).rejects.toThrow(words);
    }
  });

  test.each([
    ['only `unreachables`', { kind, unreachables: ['regions/asia-east1'] }],
    [
      "only a scope's warning",
      { kind, items: { 'regions/asia-east1': { warning: { code: 'UNREACHABLE' } } } },
    ],
    ['a warning on the whole', { kind, warning: { code: 'PARTIAL_SUCCESS' } }],
    ['a page token that repeats', { kind, nextPageToken: 'again' }],
    ['items of another shape', { kind, items: [] }],
  ])('a list with %s is unknown', async (_, body) => {
    simulator.inject({}, { kind: 'reply', status: 200, body });
    await expect(session.search(USERS)).rejects.toThrow(CloudError);
  });

  test('an expired token is unknown, and the next read has a new one', async () => {
    const { resource } = await makeCheck();
    simulator.expireTokensOf(MOORING);
    await expect(session.get(CHECK, resource.id)).rejects.toThrow('HTTP 401');
    expect(await session.get(CHECK, resource.id)).toEqual(resource);
  });

  test('a wrong project is unknown, though it answers 404', async () => {
    const { resource } = await makeCheck();
    const astray = await sessionOn(simulator, { gceProject: 'typo' });
    await expect(astray.get(CHECK, resource.id)).rejects.toThrow('check the project');
  });

  test.each(['global/../firewalls@1', 'global/probe', 'global/probe?x@1', ''])(
    '%j is not an ID',
    async (id) => {
      await expect(session.get(CHECK, id)).rejects.toThrow('is not the ID');
    },
  );

  test('on a Shared VPC, firewall rules are in the host project, and the scope says so', async () => {
    simulator.model.insert(`projects/${HOST_PROJECT}/global/firewalls`, { name: 'hosted' });
    simulator.model.insert(`${GLOBAL}/firewalls`, { name: 'own' });
    const shared = await sessionOn(simulator, { gceNetworkProject: HOST_PROJECT });
    expect(names(await shared.list('firewall rule'))).toEqual(['hosted']);
    expect(shared.scope).not.toEqual(session.scope);
  });
});

describe('deleting', () => {
  test('a regional and a global resource go, and asking again is no error', async () => {
    const { resource } = await makeCheck();
    simulator.model.insert(`${REGIONAL}/addresses`, { name: 'held' });
    const [address] = await session.list('address');
    for (const each of [resource, address]) {
      expect(await session.delete(each)).toEqual({ outcome: 'requested' });
    }
    expect(await session.delete(resource)).toEqual({ outcome: 'requested', wasGone: true });
    expect(simulator.model.all()).toEqual([]);
  });

  test.each(['in the reply', 'in the operation'] as const)('"in use" %s is a wait', async (form) => {
    const { row, resource } = await makeCheck();
    makePool('asia-east1', 'far', row.selfLink);
    simulator.options.inUse = form;
    expect(await session.delete(resource)).toEqual({
      outcome: 'later',
      why: 'targetPools/far still uses it',
    });
  });

  test('an operation that is DONE with an error is a failure', async () => {
    const { resource } = await makeCheck();
    simulator.inject({ method: 'DELETE' }, { kind: 'failed operation', code: 'INTERNAL_ERROR' });
    await expect(session.delete(resource)).rejects.toThrow('the operation failed with INTERNAL_ERROR');
  });

  test('a slow operation is not asked for twice, its late failure is reported, and a new try follows', async () => {
    const { resource } = await makeCheck();
    const slow = simulator.inject({ method: 'DELETE' }, { kind: 'slow operation', code: 'INTERNAL_ERROR' });
    expect(await session.delete(resource)).toEqual({ outcome: 'requested' });
    expect(await session.delete(resource)).toEqual({ outcome: 'later', why: 'its deletion is under way' });
    slow.lift();
    await expect(session.delete(resource)).rejects.toThrow('INTERNAL_ERROR');
    await session.delete(resource);
    await eventually(() => simulator.model.all().length === 0);
  });

  test('a shut write gate stops a delete', async () => {
    const { row, resource } = await makeCheck();
    const gated = await sessionOn(simulator, { writeGate: () => 'this replica is not the leader' });
    await expect(gated.delete(resource)).rejects.toThrow('not the leader');
    expect(simulator.model.all()).toEqual([row]);
  });
});
