import { pino } from 'pino';
import { onTestFinished, vi } from 'vitest';
import { openAws } from '../../../src/clouds/aws/connect.js';
import type { ConnectOptions } from '../../../src/clouds/provider.js';
import { systemClock } from '../../../src/support/clock.js';

/** The SDK reads the process's own environment. Every other `AWS_` variable is unset, until the test ends. */
export function useEnvironment(env: Record<string, string | undefined>) {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

export async function cloudIn(
  awsVpcId: string | undefined,
  options: Partial<ConnectOptions> = {},
  awsNodeRole = false,
) {
  const cloud = await openAws(
    { awsVpcId, awsNodeRole },
    {
      env: {},
      clock: systemClock,
      log: pino({ level: 'silent' }),
      writeGate: () => undefined,
      requestsPerSecond: 10_000,
      timeout: 20_000,
      ...options,
    },
  );
  onTestFinished(() => cloud.close());
  return cloud;
}
