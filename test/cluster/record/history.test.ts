/** The writer and the command, on a real API server that has the CRD and nothing else of Mooring. */
import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { connect } from '../../../src/kube/connect.js';
import { HISTORY_PAGES } from '../../../src/record/history-api.js';
import { HistoryWriter, type HistoryWriterOptions } from '../../../src/record/history-writer.js';
import type { HistoryEntry } from '../../../src/record/history.js';
import { systemClock as clock } from '../../../src/support/clock.js';
import { CHART, succeeded } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { auditLines, entry, historyOf } from '../../support/history.js';
import { DELETE } from '../../support/operator.js';
import { asEditor, mooring } from '../../support/program.js';
import { addressesLeft, gateway, operator, plane, tagged } from '../sweep/project.js';

const DAY = 86_400_000;
const daysAgo = (days: number) => new Date(Date.now() - days * DAY).toISOString();
const idsOf = (entries: HistoryEntry[]) => entries.map(({ id }) => id);
const pages = async () => (await plane.api.get(HISTORY_PAGES)).items;
const emptyAfterwards = () => onTestFinished(async () => void (await plane.api.delete(HISTORY_PAGES)));

function newWriter(options: Partial<HistoryWriterOptions> = {}) {
  const { api } = connect({ kubeconfig: plane.kubeconfig });
  const failures: string[] = [];
  const writer = new HistoryWriter({ api, clock, onFailure: (why) => failures.push(why), ...options });
  onTestFinished(() => writer.close().then(() => api.close()));
  const write = async (...entries: HistoryEntry[]) => {
    for (const each of entries) writer.add(each);
    await eventually(() => writer.unwritten === 0);
  };
  return { writer, write, failures };
}

describe('with no CRD', () => {
  test('a sweep deletes all the same, writes its audit line, and says that the history lacks it', async () => {
    const { id } = await tagged();
    const { code, stdout, stderr } = await operator.run(...DELETE, '-o', 'json');

    expect([code, await addressesLeft(), JSON.parse(stdout).complete]).toEqual([0, [], true]);
    expect(auditLines(stderr)).toMatchObject([{ audit: 'delete', by: 'sweep', id, owner: 'shop/gone' }]);
    expect(stderr).toMatch(/Warning: the history lacks 1 .* historypages.mooring.internal is not installed/);
    expect(await mooring(plane, 'history')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('this cluster keeps no history'),
    });
  });

  test('entries wait, and are written once it is there', async () => {
    const { writer, failures } = newWriter();
    writer.add(entry('patient'));
    await eventually(() => failures.length > 0);

    const crd = readFileSync(`${CHART}/templates/history-crd.yaml`, 'utf8').replace(/^\{\{.*\}\}\n/, '');
    await plane.api.create('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', parse(crd));
    emptyAfterwards();
    await eventually(() => writer.unwritten === 0);
    expect(idsOf(await historyOf(plane))).toEqual(['patient']);
  });
});

test("a sweep's deletion is in the history under its user's name, also if the reply is lost", async () => {
  emptyAfterwards();
  const addresses = [await tagged('one'), await tagged('two')];
  gateway.inject(({ method, path }) => method === 'DELETE' && path.endsWith(addresses[0].id), {
    kind: 'cut-short',
  });
  const { stderr } = await operator.run(...DELETE);

  const lines = auditLines(stderr).sort((a, b) => a.owner.localeCompare(b.owner));
  expect(lines.map(({ id, unconfirmed }) => [id, unconfirmed])).toEqual([
    [addresses[0].id, true],
    [addresses[1].id, undefined],
  ]);
  const user = await succeeded(plane.kubectl('auth', 'whoami', '-o=jsonpath={.status.userInfo.username}'));
  for (const { id, floating_ip_address, description } of addresses) {
    expect(await historyOf(plane, floating_ip_address)).toMatchObject([
      { id, outcome: 'deleted', by: 'sweep', user, reason: 'ClusterTag', description },
    ]);
  }
});

test('writers that work at once lose nothing and repeat nothing', async () => {
  emptyAfterwards();
  const writers = ['a', 'b', 'c'].map((name) => ({ name, ...newWriter() }));
  for (const round of [0, 1]) {
    const batch = (name: string) => Array.from({ length: 150 }, (_, n) => entry(`${name}-${round}-${n}`));
    await Promise.all(writers.map(({ name, write }) => write(...batch(name), ...batch('all'))));
  }
  const ids = idsOf(await historyOf(plane));
  expect([ids.length, new Set(ids).size]).toEqual([1200, 1200]);
  expect((await pages()).length).toBeGreaterThan(1);
  expect(writers.flatMap(({ failures }) => failures)).toEqual([]);
});

test('the leader trims what a command wrote, and deletes the pages that this empties', async () => {
  emptyAfterwards();
  const old = Array.from({ length: 600 }, (_, n) => entry(`old-${n}`, { at: daysAgo(91) }));
  await newWriter().write(...old, ...[3, 2, 1].map((days) => entry(String(days), { at: daysAgo(days) })));

  const term = new AbortController();
  onTestFinished(() => term.abort());
  const leader = newWriter({ bounds: { maxAge: 90 * DAY, maxEntries: 4 } });
  void leader.writer.trimPeriodically(term.signal);
  await eventually(async () => (await pages())[0].entries.length === 3);
  expect(await pages()).toHaveLength(1);
  await leader.write(entry('x'), entry('y'));
  expect(idsOf(await historyOf(plane))).toEqual(['2', '1', 'x', 'y']);

  await plane.api.delete(HISTORY_PAGES);
  await leader.write(entry('after someone deleted it all'));
  expect([await pages(), leader.failures]).toMatchObject([[{ entries: [{}] }], []]);
});

test('a damaged page and one of a later format are reported, and never written', async () => {
  emptyAfterwards();
  const store = (name: string, formatVersion: number, entries: object[]) =>
    plane.api.create(HISTORY_PAGES, {
      ...{ apiVersion: 'mooring.internal/v1alpha1', kind: 'HistoryPage', metadata: { name } },
      ...{ formatVersion, entries },
    });
  const odd = [
    await store('page-00000001', 1, [entry('whole', { at: daysAgo(100) }), { at: 'yesterday' }]),
    await store('page-00000002', 2, [entry('later')]),
  ];
  await newWriter({ bounds: { maxAge: DAY, maxEntries: 1 } }).write(entry('new'));

  expect((await pages()).slice(0, 2)).toEqual(odd);
  const { code, stdout, stderr } = await mooring(plane, 'history', '-o', 'json');
  expect([code, idsOf(JSON.parse(stdout).items)]).toEqual([0, ['whole', 'new']]);
  expect(stderr).toMatch(/page-00000001: damage to 1 [^]*page-00000002: another version/);
});

test('the command filters, keeps text from acting on a terminal, and names what is wrong', async () => {
  emptyAfterwards();
  await newWriter().write(
    entry('a', { at: daysAgo(9), by: 'controller', address: '203.0.113.7' }),
    entry('b', { owner: 'blog/web', outcome: 'kept', message: 'red\u001b[31m\nand\u202e more' }),
  );
  const filters = [['web'], ['svc/web', '-n', 'blog'], ['shop/web'], ['--since=7d'], ['--by=controller']];
  const found = await Promise.all(filters.map((args) => historyOf(plane, ...args)));
  expect(found.map(idsOf)).toEqual([['a', 'b'], ['b'], ['a'], ['b'], ['a']]);

  expect((await mooring(plane, 'history')).stdout).toMatch(
    /^TIME .*\n\S+Z +shop\/web +floating IP 203.0.113.7 +deleted +controller .*\n.* kept +guard +red \[31m and more\n$/,
  );
  expect((await mooring(plane, 'history', '--since=2026-02-30')).stderr).toMatch(
    /Write a duration such as 7d/,
  );
  expect((await mooring(plane, 'history', await asEditor(plane, 'shop'))).stderr).toMatch(
    /you may not list HistoryPages/,
  );
});
