import type { Values } from '../../../lab/kube/index.js';
import { usesRealCloud, type SimulatorOptions } from '../../../lab/openstack/index.js';
import type { Stage } from './stage.js';

/** A story that can be played with the controller alone or with Mooring, and is then judged from the cloud. */
export interface Scenario {
  name: string;
  /** Chart values, on top of the lab's. */
  values?: Values;
  /** Gives it a simulator of its own with these options. */
  simulator?: Partial<SimulatorOptions>;
  /** It injects HTTP faults or uses the simulator's controls, so it does not run on the real lab. */
  needsSimulator?: boolean;
  /** The kinds that the controller alone is known to leak here. The tests check that it does. */
  leaksAlone?: Kind[];
  /** The story itself lets a Service go before its resources. */
  letsGoEarly?: boolean;
  /** Left out of `npm test`. */
  slow?: boolean;
  play(stage: Stage): Promise<void>;
}

export const canRunHere = ({ needsSimulator, simulator }: Scenario) =>
  !usesRealCloud || !(needsSimulator || simulator);

export type Kind = string;

export interface Item {
  kind: Kind;
  id: string;
  /** Its name, or else its description. */
  mark: string;
}

export interface Score {
  leaked: Item[];
  wronglyDeleted: (Item & { by: string })[];
  /** Services that were deleted and did not go, and records that never came to rest. */
  stuck: string[];
  /** Resources that were still there when their Service had gone, even if they went later. */
  outlivedService: Item[];
}

export const PERFECT: Score = { leaked: [], wronglyDeleted: [], stuck: [], outlivedService: [] };
