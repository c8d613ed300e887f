import { startBinary } from './binary.js';
import { startStandIn, type GceController, type GceControllerOptions } from './stand-in.js';

export { LINK_BASE, pathOf, type Row } from './model.js';
export { balancerName, GLOBAL, instanceLink, INTERNAL, REGIONAL, SHARED_BACKEND } from './provider.js';
export { ComputeSimulator, HOST_PROJECT, MOORING, PROJECT, REGION, type Fault } from './simulator.js';
export { CONTROLLER, INGRESS_UID, setGceNode, type GceController } from './stand-in.js';

/** The real controller if `GCP_CCM_BIN` names one, else the stand-in. An older release is always the stand-in's to play. */
export function startGceController(options: GceControllerOptions): Promise<GceController> {
  const binary = process.env.GCP_CCM_BIN;
  return binary && options.ownFinalizers !== false ? startBinary(binary, options) : startStandIn(options);
}
