import { startBinary } from './binary.js';
import type { Controller } from './controller.js';
import { startStandIn, type StandInOptions } from './stand-in/index.js';

export { ANNOTATIONS, CLEANUP_FINALIZER, type Controller, type ControllerOptions } from './controller.js';
export { listenersFor } from './marks.js';
export { startStandIn, type StandInOptions };

/**
 * The real controller if `OCCM_BIN` names one, else the stand-in. An old `release` is always the
 * stand-in's to play. Resolves once the controller has read the existing Services.
 */
export function startController(options: StandInOptions): Promise<Controller> {
  const binary = process.env.OCCM_BIN;
  return binary && !options.release ? startBinary(binary, options) : startStandIn(options);
}
