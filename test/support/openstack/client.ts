import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { openOpenStack, type OpenStackOptions } from '../../../src/clouds/openstack/connect.js';
import { ManualClock } from './clock.js';
import { writeFiles } from '../files.js';

export const TIMEOUT = 45_000;

/** The client under test, for one test, on a clock that stands still. */
export async function openClient(cloudConf: string, options: Partial<OpenStackOptions> = {}) {
  const configPath = writeFiles({ 'cloud.conf': cloudConf })('cloud.conf');
  const clock = new ManualClock();
  const logged: string[] = [];
  const cloud = await openOpenStack({
    configPath,
    env: {},
    clock,
    log: pino({ level: 'debug' }, { write: (line) => void logged.push(line) }),
    writeGate: () => undefined,
    requestsPerSecond: 1000,
    timeout: TIMEOUT,
    ...options,
  });
  onTestFinished(() => cloud.close());
  return { cloud, clock, logged, configPath };
}
