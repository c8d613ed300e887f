import { expect, test } from 'vitest';
import { Alarms } from '../../../src/kube/alarms.js';
import { ManualClock } from '../../support/manual-clock.js';

test('each key wakes once, at the time that was last set for it', async () => {
  const clock = new ManualClock();
  const woken: string[] = [];
  const alarms = new Alarms(clock, (key) => woken.push(`${key} at ${clock.now()}`));
  alarms.set('late', 500);
  alarms.set('put off', 50);
  alarms.set('put off', 300);
  alarms.set('cancelled', 20);
  alarms.set('early', 100);
  alarms.cancel('cancelled');
  await clock.advance(1000);
  alarms.set('after the stop', 10);
  alarms.cancelAll();
  await clock.advance(1000);
  expect(woken).toEqual(['early at 100', 'put off at 300', 'late at 500']);
});
