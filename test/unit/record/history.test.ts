import { describe, expect, test } from 'vitest';
import { withEntries, withinBounds, type Page } from '../../../src/record/history-pages.js';
import { bounded, keyOf, matches, merged, type HistoryEntry } from '../../../src/record/history.js';
import { entry } from '../../support/history.js';

const DAY = 86_400_000;
const NOW = Date.parse('2026-06-01T00:00:00Z');
const daysAgo = (days: number) => new Date(NOW - days * DAY).toISOString();
const add = (pages: Page[], ...entries: HistoryEntry[]) =>
  withEntries(pages, new Map(entries.map((each) => [keyOf(each), each])));
const idsOn = (pages: Page[]) => pages.map(({ entries }) => entries.map(({ id }) => id));

describe('two accounts of one deletion', () => {
  test.each([
    ['guard deleting', 'guard deleted', 'guard deleted'],
    ['guard deleting', 'unknown deleted', 'guard deleted'],
    ['controller deleted', 'sweep deleting', 'sweep deleted'],
    ['controller deleted', 'unknown deleted', 'controller deleted'],
    ['unknown deleted', 'controller deleted', 'controller deleted'],
    ['sweep deleting', 'guard deleted', 'guard deleted'],
    ['sweep deleted', 'guard deleting', 'sweep deleted'],
  ])('%s, then %s, is %s', (...accounts) => {
    const [earlier, later, expected] = accounts.map((account) => {
      const [by, outcome] = account.split(' ');
      return entry('a', { by, outcome, at: daysAgo(1), message: by } as Partial<HistoryEntry>);
    });
    expect(merged(earlier, later)).toEqual(expected);
  });
});

describe('pages', () => {
  test('an event that is told again changes no page', () => {
    const pages = add([], entry('a', { at: daysAgo(1) }));
    expect(add(pages, entry('a', { by: 'unknown' }))[0]).toBe(pages[0]);
  });

  test('an address is kept once by each Service, and goes once', () => {
    const kept = (serviceUID: string) => entry('a', { outcome: 'kept', serviceUID });
    const pages = add(add([], kept('1')), kept('1'), kept('2'), entry('a'));
    expect(pages[0].entries.map(({ outcome }) => outcome)).toEqual(['kept', 'kept', 'deleted']);
  });

  test('no text makes a page too large for etcd, even as the API server escapes it', () => {
    const text = '<'.repeat(100_000);
    const texts = { name: text, owner: text, user: text, address: text, message: text, description: text };
    const huge = (id: number) => bounded(entry(id + text, { ...texts, tags: Array(50).fill(text) }));
    const pages = add([], ...Array.from({ length: 30 }, (_, id) => huge(id)));
    expect(idsOn(pages).flat()).toHaveLength(30);
    for (const page of pages)
      expect(JSON.stringify(page).replaceAll('<', '\\u003c').length).toBeLessThan(500_000);
  });

  test('the bounds drop what is too old, and then the oldest, wherever it is', () => {
    const pages = add([], ...[3, 91, 1, 89, 2].map((days) => entry(String(days), { at: daysAgo(days) })));
    const within = (maxEntries: number) => withinBounds(pages, { maxAge: 90 * DAY, maxEntries }, NOW);
    expect(idsOn(within(10))).toEqual([['3', '1', '89', '2']]);
    expect(idsOn(within(2))).toEqual([['1', '2']]);
  });
});

test.each([
  [{ namespace: 'shop', service: 'web' }, true],
  [{ namespace: 'sho' }, false],
  [{ service: 'shop' }, false],
  [{ resource: '203.0.113.7' }, true],
  [{ resource: '203.0.113.70' }, false],
  [{ resource: '0a1b2c3d' }, true],
  [{ resource: '0a1b' }, false],
  [{ since: NOW - DAY }, true],
  [{ since: NOW - DAY + 1 }, false],
  [{ by: 'sweep' }, false],
  [{ outcome: 'kept' }, false],
] as const)('the filter %j matches: %s', (filter, expected) => {
  const address = entry('0a1b2c3d-1111-4111-8111-111111111111', { address: '203.0.113.7', at: daysAgo(1) });
  expect(matches(address, filter)).toBe(expected);
});
