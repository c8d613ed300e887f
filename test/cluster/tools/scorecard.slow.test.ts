import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startSimulator } from '../../support/gce/client.js';
import { GceStage } from '../scenarios/gce/stage.js';
import { run } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { FINALIZER, RECORDS } from '../scenarios/harness/cluster.js';
import { Lab } from '../scenarios/harness/lab.js';
import { PERFECT, type Scenario, type Score } from '../scenarios/harness/scenario.js';
import { loadAwsCatalogue, loadCatalogue } from '../../scorecard/catalogue.js';
import { asJson, asMarkdown, asText, passes, type Result, type Row } from '../../scorecard/report.js';

describe('the judge', () => {
  let lab: Lab;
  beforeAll(async () => void (lab = await Lab.start()));
  afterAll(() => lab?.stop());
  const scoreOf = (play: Scenario['play']) => lab.play({ name: 'a trial', play }, { withMooring: false });

  test('finds nothing wrong with a clean teardown', async () => {
    const score = await scoreOf(async (stage) => {
      await stage.judge.want(await stage.user.createFloatingIp());
      await stage.serve('web');
      await stage.team.delete('web');
    });
    expect(score).toEqual(PERFECT);
    expect(lab.lastStripped).toBe(false);
  });

  test('reports a leak, in any project', async () => {
    const score = await scoreOf(async ({ cloud }) => {
      await cloud.as('other').createFloatingIp({ description: 'forgotten' });
    });
    expect(score).toMatchObject({ ...PERFECT, leaked: [{ kind: 'floating IP', mark: 'forgotten' }] });
  });

  test('reports a wrong deletion, and whose it was', async () => {
    const score = await scoreOf(async ({ cloud, gateway, judge, user }) => {
      const address = await user.createFloatingIp();
      await judge.want(address);
      await cloud.as('demo', { via: gateway }).floatingIps.delete(address.id);
    });
    expect(score).toMatchObject({ ...PERFECT, wronglyDeleted: [{ kind: 'floating IP', by: 'Mooring' }] });
  });

  test('reports a wrong deletion of what was wanted only for a while', async () => {
    const score = await scoreOf(async (stage) => {
      const stopWanting = await stage.judge.want((await stage.serve('web')).address);
      await stage.team.delete('web');
      await stage.team.gone('web');
      await stopWanting();
    });
    expect(score.wronglyDeleted).toMatchObject([{ kind: 'floating IP', by: 'the controller' }]);
  });

  test('reports a stuck Service', async () => {
    const score = await scoreOf(async ({ team }) => {
      await team.create('web', { finalizers: ['example.com/never'] });
      await team.delete('web');
    });
    expect(score).toEqual({ ...PERFECT, stuck: ['Service web'] });
  });

  test('reports what outlived its Service, even though it went later', async () => {
    const score = await scoreOf(async (stage) => {
      await stage.serve('web');
      await stage.deleteUnattended('web');
      await stage.team.gone('web');
      await stage.judge.inventory();
      await stage.cloud.clear();
    });
    expect(score.leaked).toEqual([]);
    expect(score.outlivedService.map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['load balancer', 'floating IP', 'security group']),
    );
    expect(lab.lastStripped).toBe(true);
  });
});

describe('the judge, of records', () => {
  let lab: Lab;
  beforeAll(async () => void (lab = await Lab.start()));
  afterAll(() => lab?.stop());

  test('counts each that never comes to rest as stuck, on either cloud', async () => {
    const simulator = await startSimulator();
    let onGce: Score | undefined;
    const play: Scenario['play'] = async (stage) => {
      const { team, plane, judge } = stage;
      const phases = {
        live: 'Active',
        orphaned: 'Active',
        deleting: 'Deleting',
        settling: 'Settling',
        unexpected: 'Unverified',
        expected: 'Unverified',
      };
      const services = await Promise.all(Object.keys(phases).map((name) => team.create(name)));
      for (const service of services) await eventually(() => team.record(service));
      await stage.stopMooring();
      for (const [index, [name, phase]] of Object.entries(phases).entries()) {
        await plane.api.patch(`${RECORDS}/${services[index].metadata.uid}`, { status: { phase } });
        if (name === 'expected') judge.expectUnverified(services[index]);
        if (name === 'live') continue;
        await team.delete(name);
        await team.removeFinalizer(name, FINALIZER);
      }
      onGce = await (await GceStage.within(stage, { plane, simulator })).score();
    };
    const onOpenStack = await lab.play({ name: 'a trial', play }, { withMooring: true });
    for (const score of [onOpenStack, onGce]) {
      expect(score?.stuck.toSorted()).toEqual([
        'the Active record of orphaned',
        'the Deleting record of deleting',
        'the Settling record of settling',
        'the Unverified record of unexpected',
      ]);
    }
  });
});

describe('the report', () => {
  const item = { kind: 'port', id: '1', mark: 'vip' };
  const row = (alone: Result, withMooring: Result, stripped = false): Row => ({
    group: 'trials',
    name: 'a|b',
    stripped,
    alone,
    withMooring,
  });
  const leaky = { ...PERFECT, leaked: [item, item] };
  const report = { cloud: 'c', controller: 'c', rows: [row(leaky, PERFECT), row(leaky, PERFECT, true)] };

  test('passes whatever the controller alone scores, unless its story broke off', () => {
    expect(passes(report.rows)).toBe(true);
    expect(passes([row({ error: 'broke off' }, PERFECT)])).toBe(false);
  });

  test.each<[Result, string]>([
    [leaky, 'leaked port "vip"'],
    [{ ...PERFECT, wronglyDeleted: [{ ...item, by: 'Mooring' }] }, 'Mooring deleted port "vip"'],
    [{ ...PERFECT, stuck: ['Service web'] }, 'Service web is stuck'],
    [{ ...PERFECT, outlivedService: [item] }, 'port "vip" outlived its Service'],
    [{ error: 'broke off' }, 'broke off'],
  ])('fails, and says why: %#', (result, why) => {
    const rows = [row(PERFECT, result)];
    expect(passes(rows)).toBe(false);
    expect(asText({ ...report, rows })).toContain(`FAILED with Mooring: a|b: ${why}`);
  });

  test('totals the rows that strip no finalizer apart', () => {
    expect(JSON.parse(asJson(report)).totals).toMatchObject({
      all: { scenarios: 2, alone: { leaked: 4 } },
      unstripped: { scenarios: 1, alone: { leaked: 2 } },
    });
    expect(asMarkdown(report)).toContain('| a\\|b † | 2 | 0 | 0 | 0 | 0 | 0 |\n| Total of 2 | 4 |');
  });
});

test('the catalogue has at least 40 scenarios, each with a name of its own', async () => {
  const names = [...(await loadCatalogue()), ...(await loadAwsCatalogue())].map(
    ({ scenario }) => scenario.name,
  );
  expect(new Set(names).size).toBe(names.length);
  expect(names.length).toBeGreaterThanOrEqual(40);
});

test('a filter that matches nothing is an error, not a pass', async () => {
  const args = ['--import=tsx', 'test/scorecard/main.ts', '--json', 'no such story'];
  expect(await run(process.execPath, args)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('no scenario'),
  });
});

test("AWS's rows say what to install when there is no moto", async () => {
  const args = ['--import=tsx', 'test/scorecard/main.ts', 'aws/'];
  expect(await run(process.execPath, args, { env: { PATH: '' } })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('micromamba create'),
  });
});
