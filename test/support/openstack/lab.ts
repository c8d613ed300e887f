import { onTestFinished } from 'vitest';
import type { CloudSession } from '../../../src/clouds/cloud.js';
import type { OpenStackOptions } from '../../../src/clouds/openstack/connect.js';
import {
  isWrite,
  startSimulatedCloud,
  type CloudConfOptions,
  type LabCloud,
  type SimulatorOptions,
} from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { openClient } from './client.js';

/** The client under test behind its own gateway. The cloud is emptied when the test ends. */
export async function connectTo(lab: LabCloud, options?: CloudConfOptions) {
  const gateway = await lab.gateway();
  onTestFinished(() => lab.clear());
  const { cloud } = await openClient(gateway.cloudConf(options));
  return { gateway, cloud, session: await cloud.connect(), writes: () => gateway.calls.filter(isWrite) };
}

/** The client under test on a simulator of its own, for one test. */
export async function connectToSimulator(
  options: Partial<SimulatorOptions> = {},
  conf: CloudConfOptions = {},
  clientOptions: Partial<OpenStackOptions> = {},
) {
  const lab = await startSimulatedCloud({ pendingMs: 1, ...options });
  onTestFinished(() => lab.stop());
  const gateway = await lab.gateway();
  const client = await openClient(gateway.cloudConf(conf), clientOptions);
  return { lab, gateway, user: lab.as(), ...client, session: await client.cloud.connect() };
}

export async function read(session: CloudSession, kind: string, id: string) {
  const resource = await session.get(kind, id);
  if (resource === undefined) throw new Error(`${kind} ${id} is absent`);
  return resource;
}

/** As the guard does it: read, take one step, look again. */
export function deleteFully(session: CloudSession, kind: string, id: string): Promise<true> {
  return eventually(
    async () => {
      const resource = await session.get(kind, id);
      if (resource !== undefined) await session.delete(resource);
      return resource === undefined;
    },
    { interval: 100, timeout: 30_000 },
  );
}
