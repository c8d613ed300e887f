import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { testsWithMooring } from '../../support/with-mooring.js';
import type { CloudConfOptions } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';
import { doctor } from '../../support/doctor.js';

const test = testsWithMooring();

const SWITCHED_OFF = { loadBalancer: { enabled: 'false' } };

async function restartWith({ mooring, gateway }: Stage, options: CloudConfOptions) {
  const [replica] = mooring!.replicas;
  const content = gateway.cloudConf(options);
  await mooring!.setCloudConfig(content);
  await eventually(() => readFileSync(replica.path('/etc/config/cloud.conf'), 'utf8') === content, PATIENCE);
  await replica.restart();
}

test(
  'cloudRegion chooses between two regions for the guard and for doctor',
  async (stage) => {
    await restartWith(stage, { global: { region: '' } });
    await stage.serve('web');
    expect(await doctor(stage.plane)).toMatchObject({
      project: expect.stringMatching(/^ok: .* in RegionOne/),
      endpoints: expect.stringMatching(/^ok: /),
    });
    await stage.deleteUnattended('web');
  },
  { simulator: { otherRegions: ['Empty'] }, values: { cloudRegion: 'RegionOne' } },
);

test('with load balancers switched off, Mooring lets go, stamps nothing and deletes nothing', async (stage) => {
  const { team, judge } = stage;
  const { service } = await stage.serve('web');
  await judge.wantAllThatExists();
  await stage.killController();

  await restartWith(stage, SWITCHED_OFF);
  await stage.recordEnded(service);
  expect(await team.isHeld('web')).toBe(false);
  const { metadata } = await team.create('new');
  expect([metadata.finalizers, metadata.annotations]).toEqual([undefined, undefined]);

  const checks = await doctor(stage.plane);
  expect(checks.controller).toMatch(/^warning: .*enabled=false/);
  expect(Object.values(checks).filter((line) => line.startsWith('failed'))).toEqual([]);
  await stage.deleteUnattended('web');
  await team.delete('new');
});

test('switching load balancers off also ends a teardown that has begun', async (stage) => {
  const refusal = stage.gateway.inject({ method: 'DELETE' }, { kind: 'status', status: 403 });
  await stage.serve('web');
  await stage.judge.wantAllThatExists();
  await stage.killController();
  await stage.deleteUnattended('web');
  await stage.team.condition('web', 'CloudRefused');

  await restartWith(stage, SWITCHED_OFF);
  await stage.team.gone('web');
  refusal.remove();
});

test(
  "the switch does not concern ch-k8s-lbaas's Services",
  async (stage) => {
    await restartWith(stage, SWITCHED_OFF);
    await stage.team.create('web');
    expect(await stage.team.isHeld('web')).toBe(true);
    await stage.team.delete('web');
  },
  { values: { conventions: ['ch-k8s-lbaas', 'occm'] } },
);
