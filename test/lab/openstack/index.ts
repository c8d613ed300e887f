import { openLabCloud, type LabCloud } from './lab-cloud.js';
import { connectToRealLab } from './real/backend.js';
import { Simulator } from './simulator/index.js';
import type { SimulatorOptions } from './simulator/options.js';

export type { CloudClient } from './client.js';
export type { CloudConfOptions } from './cloud-conf.js';
export { isWrite, type Call, type Fault, type Matcher } from './faults.js';
export type { Gateway, Injection } from './gateway.js';
export { EMPTY_INVENTORY, type Inventory } from './inventory.js';
export type * from './resources.js';
export { boot, NODE, server, type Server } from './servers.js';
export type { LabCloud, SimulatorOptions };

export interface SimulatedCloud extends LabCloud {
  /** What only the simulator can do: expire tokens, backdate resources, change options while running. */
  simulator: Simulator;
}

export const usesRealCloud = process.env.LAB_CLOUD === 'real';

export async function startSimulatedCloud(options: Partial<SimulatorOptions> = {}): Promise<SimulatedCloud> {
  const simulator = await Simulator.start(options);
  return { ...(await openLabCloud(simulator)), simulator };
}

/** Joins the run's one real lab, and empties it of what an earlier test file left. */
export async function startRealCloud(): Promise<LabCloud> {
  const cloud = await openLabCloud(connectToRealLab());
  await cloud.clear();
  return cloud;
}

/** The real lab under `LAB_CLOUD=real`, else the simulator with these options. */
export function startCloud(options?: Partial<SimulatorOptions>): Promise<LabCloud> {
  return usesRealCloud ? startRealCloud() : startSimulatedCloud(options);
}
