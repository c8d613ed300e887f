import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { openGce, type GceOptions } from '../../../src/clouds/gce/connect.js';
import { systemClock } from '../../../src/support/clock.js';
import { ComputeSimulator, MOORING, PROJECT, REGION } from '../../lab/gce/index.js';

export { MOORING };

/** Unless a file is named, the token is injected. No test lets the client choose a credential. */
export function clientOptions(simulator: ComputeSimulator, options: Partial<GceOptions> = {}): GceOptions {
  let token = simulator.tokenFor(MOORING);
  const injected = { get: async () => token, discard: () => void (token = simulator.tokenFor(MOORING)) };
  return {
    gceProject: PROJECT,
    gceRegion: REGION,
    gceEndpoint: simulator.endpoint,
    tokens: options.gceKeyFile || options.gceTokenFile ? undefined : injected,
    env: {},
    clock: systemClock,
    log: pino({ level: 'silent' }),
    writeGate: () => undefined,
    requestsPerSecond: 10_000,
    timeout: 20_000,
    ...options,
  };
}

/** Lasts for one test. */
export async function startSimulator() {
  const simulator = await ComputeSimulator.start();
  onTestFinished(() => simulator.stop());
  return simulator;
}

export async function sessionOn(simulator: ComputeSimulator, options?: Partial<GceOptions>) {
  const cloud = await openGce(clientOptions(simulator, options));
  onTestFinished(() => cloud.close());
  return cloud.connect();
}
