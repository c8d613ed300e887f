import { expect, test } from 'vitest';
import { FLOATING_IP, LOAD_BALANCER, POOL, PORT } from '../../../../src/clouds/openstack/kinds.js';
import { systemClock } from '../../../../src/support/clock.js';
import { openClient } from '../../../support/openstack/client.js';
import { connectToSimulator, read } from '../../../support/openstack/lab.js';
import { startScriptedCloud } from '../../../support/openstack/scripted-cloud.js';

async function setUp() {
  const server = await startScriptedCloud();
  const { cloud, clock } = await openClient(server.cloudConf);
  const session = await cloud.connect();

  /** Lists a kind on a server that is `ahead`, and gives the offset that is known afterwards. */
  async function hear(kind: string, ahead: number, { there = 0, back = 0, status = 200 } = {}) {
    clock.advance(1337);
    server.answer = () => {
      clock.advance(there);
      const headers = { date: new Date(clock.now() + ahead).toUTCString() };
      clock.advance(back);
      return { status, headers, body: { ports: [], loadbalancers: [] } };
    };
    await session.list(kind).catch(() => undefined);
    return session.clockOffset(kind);
  }
  return { session, hear };
}

test('each service has its own clock, unknown until it has replied', async () => {
  const { session, hear } = await setUp();
  await hear(PORT, -60_000);
  expect([FLOATING_IP, POOL].map((kind) => session.clockOffset(kind))).toEqual([-60_000, undefined]);
  await hear(LOAD_BALANCER, 30_000);
  expect([FLOATING_IP, POOL].map((kind) => session.clockOffset(kind))).toEqual([-60_000, 30_000]);
});

test.each([
  [0, 0],
  [1900, 0],
  [-1900, 0],
  [60_000, 60_000],
  [-60_000, -60_000],
])('a clock %i ms ahead reads as %i, wherever in the second a reply falls', async (ahead, offset) => {
  const { hear } = await setUp();
  for (let replies = 0; replies < 10; replies++) expect(await hear(PORT, ahead)).toBe(offset);
});

test.each([{ there: 20_000 }, { back: 20_000 }])('a reply delayed by %j is no skew', async (delay) => {
  const { hear } = await setUp();
  expect(await hear(PORT, 0, delay)).toBe(0);
  expect(await hear(PORT, 10_000)).toBe(10_000);
  expect(await hear(PORT, 10_000, delay)).toBe(10_000);
});

test("a clock that jumps is followed, and an error page's is not", async () => {
  const { hear } = await setUp();
  for (const ahead of [0, -60_000, 5000, 0]) expect(await hear(PORT, ahead)).toBe(ahead);
  expect(await hear(PORT, 60_000, { status: 502 })).toBe(0);
});

test("the offset turns a skewed cloud's times into ours", async () => {
  const { user, session } = await connectToSimulator({ clockOffsetMs: -600_000 }, {}, { clock: systemClock });
  const start = Date.now();
  const made = {
    [FLOATING_IP]: await user.createFloatingIp(),
    [LOAD_BALANCER]: await user.createLoadBalancer(),
  };
  for (const [kind, { id }] of Object.entries(made)) {
    const { createdAt = NaN } = await read(session, kind, id);
    const corrected = createdAt - (session.clockOffset(kind) ?? NaN);
    expect(corrected).toBeGreaterThan(start - 5000);
    expect(corrected).toBeLessThan(Date.now() + 5000);
    expect(createdAt).toBeLessThan(start - 500_000);
  }
});
