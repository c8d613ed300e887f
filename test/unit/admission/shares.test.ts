import { expect, test } from 'vitest';
import { Shares } from '../../../src/admission/shares.js';

function setUp(most: number) {
  const [shares, dropped] = [new Shares(most), [] as string[]];
  const take = (name: string, size = 1) => shares.take(name[0], { size, drop: () => dropped.push(name) });
  return { take, dropped };
}

test('the client that holds most loses its oldest, though another has held longer', () => {
  const { take, dropped } = setUp(4);
  for (const name of ['a1', 'b1', 'b2', 'b3', 'b4', 'c1']) take(name);
  expect(dropped).toEqual(['b1', 'b2']);
});

test('as many are dropped as it takes, and what has ended is free once', () => {
  const { take, dropped } = setUp(4);
  const ends = ['a1', 'a2', 'a3', 'a4'].map((name) => take(name));
  ends[3]();
  take('b1', 3);
  expect(dropped).toEqual(['a1', 'a2']);
  ends[0]();
  take('c1');
  expect(dropped).toEqual(['a1', 'a2', 'b1']);
});
