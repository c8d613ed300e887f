import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { testsWithMooring } from '../../support/with-mooring.js';
import { expectEventually } from '../../lab/expect.js';
import { KEEP_TAG, resyncs } from '../scenarios/harness/checks.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';
import { operatorOf, sweepRecklessly } from '../scenarios/harness/sweep.js';
import { DELETE_UNTAGGED } from '../../support/operator.js';
import { restore } from './restore.js';
import type { Snapshot } from './snapshot.js';

const test = testsWithMooring({ simulator: {} });
const snapshot: Snapshot = JSON.parse(readFileSync(new URL('0.1.0.json', import.meta.url), 'utf8'));

test('takes up the records, tags and plan of 0.1.0, and deletes nothing by a name that it had learned', async (stage) => {
  const { judge, user } = stage;
  await stage.stopMooring();
  const { team, services, records, cloud, plan } = await restore(stage, snapshot);
  const [kept, leaving, taken, web] = ['kept', 'leaving', 'taken', 'web'].map((name) =>
    services.find(({ metadata }) => metadata.name === name)!,
  );
  const marked = (name: string) =>
    [...cloud.loadBalancers, ...cloud.floatingIps, ...cloud.securityGroups].filter(({ description }) =>
      description.includes(` shop/${name} `),
    );
  const remaining = async (name: string) =>
    (await judge.inventory()).filter(({ id }) => marked(name).some((row) => row.id === id));
  const keptAddress = cloud.floatingIps.find(({ description }) => description.includes(' shop/kept '))!;
  const greens = [
    ...marked('taken').filter((row) => !('name' in row && row.name.includes(taken.metadata.uid))),
    ...cloud.listeners.filter(({ name }) => name.includes('_green_')),
  ];
  expect(records.find(({ metadata }) => metadata.name === taken.metadata.uid)).toMatchObject({
    status: { clusterNames: ['prod', 'green'] },
  });
  await judge.want(...greens);
  const stopWanting = await judge.want(...marked('web'), ...marked('kept'));

  const operator = operatorOf(stage);
  expect(await remaining('leaked')).toHaveLength(3);
  await operator.report(...DELETE_UNTAGGED, await operator.savePlan(plan));
  expect(await remaining('leaked')).toEqual([]);
  expect(await remaining('leaving')).toHaveLength(2);

  await stage.startMooring();
  await stage.recordEnded(leaving);
  expect([await team.get('leaving'), await remaining('leaving')]).toEqual([undefined, []]);
  const { spec } = records.find(({ metadata }) => metadata.name === web.metadata.uid)!;
  expect(await team.record(web)).toMatchObject({ spec, status: { phase: 'Active', reason: 'InUse' } });
  await expectEventually(async () => {
    const { tags } = await user.floatingIps.get(keptAddress.id);
    expect(tags).toContainEqual(expect.stringMatching(/^mooring-keep-for-/));
  }, PATIENCE);

  await stopWanting();
  await judge.want(keptAddress);
  judge.expectUnverified(taken);
  for (const { metadata } of [web, kept, taken]) {
    await team.removeFinalizer(metadata.name);
    await team.delete(metadata.name);
  }
  await team.gone('taken');
  for (const service of [web, kept]) await stage.recordEnded(service);
  expect([await remaining('web'), await remaining('kept')]).toMatchObject([[], [{ id: keptAddress.id }]]);
  expect((await user.floatingIps.get(keptAddress.id)).tags).toEqual([KEEP_TAG]);
  await resyncs(stage, 1);
  await sweepRecklessly(operator);
});
