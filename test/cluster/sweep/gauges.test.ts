import { expect } from 'vitest';
import { testsWithMooring } from '../../support/with-mooring.js';
import { eventually } from '../../lab/wait.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';

const test = testsWithMooring({ values: { sweep: { interval: '500ms' } } });

test('the age of the last whole sweep grows while sweeps fail, even if none has ever been whole', async (stage) => {
  const [replica] = stage.mooring!.replicas;
  const value = async (name: string) => {
    const reply = await fetch(`http://${replica.podIP}:${replica.port('metrics')}/metrics`);
    return Number(new RegExp(`^${name}.* (\\S+)$`, 'm').exec(await reply.text())?.[1]);
  };
  const age = () => value('mooring_last_whole_sweep_age_seconds');
  await eventually(async () => (await value('mooring_orphans')) === 0, PATIENCE);
  expect(await value('mooring_sweep_interval_seconds')).toBe(0.5);

  const fault = stage.gateway.inject({ path: /security-groups/ }, { kind: 'status', status: 403 });
  await eventually(async () => (await age()) > 3, PATIENCE);
  expect(await value('mooring_orphans')).toBe(0);

  await stage.stopMooring();
  await stage.startMooring();
  await eventually(async () => (await age()) > 3, PATIENCE);
  expect(await value('mooring_orphans')).toBeNaN();

  fault.remove();
  await eventually(async () => (await age()) < 2, PATIENCE);
});
