import { pino } from 'pino';
import { expect, test } from 'vitest';
import { ExpiryWatch } from '../../src/clouds/expiry.js';
import { renderCloudConf } from '../lab/openstack/cloud-conf.js';
import { ManualClock } from '../support/manual-clock.js';
import { openClient } from '../support/openstack/client.js';
import { confExpiringAt } from '../support/openstack/credential.js';
import { cloud, useCloud } from './cloud-under-test.js';

useCloud();

const DAY = 86_400_000;

async function watchOn(cloudConf: string) {
  const [clock, warnings] = [new ManualClock(), [] as string[]];
  const log = pino({ level: 'warn' }, { write: (line) => void warnings.push(JSON.parse(line).msg) });
  await clock.advance(Date.now());
  return { watch: new ExpiryWatch((await openClient(cloudConf)).cloud, clock, log), clock, warnings };
}

test('an application credential is warned of in its last two weeks, once a day', async () => {
  const expiresAt = Math.floor(Date.now() / 1000) * 1000 + 20 * DAY;
  const { watch, clock, warnings } = await watchOn(await confExpiringAt(cloud, expiresAt));

  await watch.check();
  expect([watch.expiresAt, warnings]).toEqual([expiresAt, []]);
  for (const days of [7, 0.5, 0.5]) await clock.advance(days * DAY).then(() => watch.check());
  expect(warnings).toEqual(Array(2).fill(expect.stringContaining('before it expires')));
});

test.each(['application-credential', 'password'] as const)(
  'a login by %s with no end has no date',
  async (login) => {
    const { watch, warnings } = await watchOn(renderCloudConf(cloud, { login }));
    await watch.check();
    expect([watch.expiresAt, warnings]).toEqual([undefined, []]);
  },
);
