import { expect, test } from 'vitest';
import { advancing, DONE, failed, Queue, waiting } from '../../../src/kube/queue.js';
import { ManualClock } from '../../support/manual-clock.js';

function setUp(handle, options = {}) {
  const clock = new ManualClock();
  const starts = [];
  const queue = new Queue({
    clock,
    concurrency: 2,
    onFailure: () => {},
    handle: (key) => {
      starts.push({ key, at: clock.now() });
      return Promise.resolve(handle(key, clock));
    },
    ...options,
  });
  queue.start();
  return { clock, queue, starts };
}

const slowly = (_key, clock) => clock.sleep(100).then(() => DONE);

test('runs no more keys at once than allowed, urgent ones first', async () => {
  const { clock, queue, starts } = setUp(slowly, { isUrgent: (key) => key === 'd' });
  for (const key of 'abcd') queue.add(key);
  await clock.advance(1000);
  expect(starts.map(({ key, at }) => key + at)).toEqual(['d0', 'a0', 'b100', 'c100']);
});

test('one pass serves a burst of changes, and a stream of them does not put it off', async () => {
  const { clock, queue, starts } = setUp(() => DONE);
  for (let change = 0; change < 5; change++) {
    queue.addSoon('a');
    await clock.advance(30);
  }
  await clock.advance(1000);
  expect(starts.map(({ at }) => at)).toEqual([100, 220]);
});

test('a pass that begins after a change serves it, and one that began before does not', async () => {
  const { clock, queue, starts } = setUp((_key, clock) => clock.sleep(500).then(() => DONE));
  queue.addSoon('a');
  queue.add('a');
  queue.add('b');
  await clock.advance(10);
  queue.addSoon('b');
  await clock.advance(2000);
  expect(starts.map(({ key, at }) => key + at)).toEqual(['a0', 'b0', 'b500']);
});

test('a key that advances keeps its turn, and one that only waits goes to the back', async () => {
  const outcomes = { a: [advancing(0), waiting(0), DONE], b: [DONE], c: [DONE], d: [DONE] };
  const { clock, queue, starts } = setUp((key) => clock.sleep(100).then(() => outcomes[key].shift()), {
    concurrency: 1,
    isUrgent: () => true,
  });
  for (const key of 'abcd') queue.add(key);
  expect(queue.backlog()).toBe(4);
  await clock.advance(1000);
  // A wait of any length lets the next key start.
  expect(starts.map(({ key }) => key).join('')).toBe('abacda');
  expect(queue.backlog()).toBe(0);
});

test('runs a key that is added while it runs once more, afterwards', async () => {
  const { clock, queue, starts } = setUp(slowly);
  queue.add('a');
  await clock.advance(10);
  queue.add('a');
  queue.add('a');
  await clock.advance(1000);
  expect(starts.map(({ at }) => at)).toEqual([0, 100]);
});

test('backs off to a minute after failures, thrown ones too, but not after waits', async () => {
  const { clock, queue, starts } = setUp((key) =>
    key === 'waits' ? waiting(30_000) : Promise.reject(new Error('no')),
  );
  queue.add('fails');
  queue.add('waits');
  await clock.advance(190_000);
  const gaps = (name) => {
    const times = starts.filter(({ key }) => key === name).map(({ at }) => at);
    return times.slice(1).map((at, index) => at - times[index]);
  };
  expect(gaps('fails')).toEqual([250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000]);
  expect(new Set(gaps('waits'))).toEqual(new Set([30_000]));
});

test('limits the retries of all keys together, and lets a healthy key through at once', async () => {
  const { clock, queue, starts } = setUp((key) => (key === 'healthy' ? DONE : failed('outage')));
  for (let key = 0; key < 200; key++) queue.add(String(key));
  await clock.advance(10_000);
  expect(starts.length - 200).toBeLessThanOrEqual(20 + 5 * 10);
  queue.add('healthy');
  await clock.advance(0);
  expect(starts.at(-1)).toEqual({ key: 'healthy', at: 10_000 });
});

test('starts nothing once stopped', async () => {
  const { clock, queue, starts } = setUp(() => waiting(100));
  queue.add('a');
  await clock.advance(0);
  await queue.stop();
  queue.add('b');
  await clock.advance(1000);
  expect(starts).toHaveLength(1);
});

test("a mass of routine failures does not put off an urgent key's retry", async () => {
  const { clock, queue, starts } = setUp(() => failed('no'), { isUrgent: (key) => key === 'urgent' });
  for (let key = 0; key < 500; key++) queue.add(String(key));
  await clock.advance(0);
  queue.add('urgent');
  await clock.advance(300);
  expect(starts.filter(({ key }) => key === 'urgent').map(({ at }) => at)).toEqual([0, 250]);
});

test('no number of urgent keys that never finish starves a routine one', async () => {
  const { clock, queue, starts } = setUp(
    (key, time) => time.sleep(100).then(() => (key === 'new' ? DONE : waiting(0))),
    {
      isUrgent: (key) => key !== 'new',
    },
  );
  for (let key = 0; key < 200; key++) queue.add(String(key));
  await clock.advance(950);
  queue.add('new');
  await clock.advance(50);
  expect(starts.find(({ key }) => key === 'new')).toEqual({ key: 'new', at: 1000 });
});
