import type { KubeObject } from '../../kube/client.js';
import type { Controller } from '../../occm/controller.js';
import { connect } from '../../occm/kubeconfig.js';
import { startCcmBinary, startLbcBinary } from './binaries.js';
import { startCcmStandIn } from './ccm/index.js';
import { installCrds } from './lbc/crds.js';
import { startLbcStandIn } from './lbc/index.js';
import {
  CCM,
  LBC,
  withDefaults,
  type AwsControllerOptions,
  type ControllerKind,
  type Running,
} from './options.js';

const KINDS = {
  [CCM]: { variable: 'AWS_CCM_BIN', startBinary: startCcmBinary, startStandIn: startCcmStandIn },
  [LBC]: { variable: 'AWS_LBC_BIN', startBinary: startLbcBinary, startStandIn: startLbcStandIn },
};

/** The real controller if `AWS_CCM_BIN` or `AWS_LBC_BIN` names one, else its stand-in. */
export class AwsController implements Controller {
  private running?: Running;
  private pastLogs = '';

  constructor(
    readonly kind: ControllerKind,
    private options: AwsControllerOptions,
  ) {}

  get isReal(): boolean {
    return Boolean(process.env[KINDS[this.kind].variable]) && !this.options.standIn;
  }

  /** Starts it with no memory of an earlier life, which it ends first. The changes hold from then on. */
  async restart(changes: Partial<AwsControllerOptions> = {}): Promise<void> {
    await this.kill();
    this.options = { ...this.options, ...changes };
    const settings = withDefaults(this.kind, this.options);
    if (this.kind === LBC) {
      const api = connect(settings.kubeconfig);
      await installCrds(api).finally(() => api.close());
    }
    const { variable, startBinary, startStandIn } = KINDS[this.kind];
    this.running = await (this.isReal
      ? startBinary(process.env[variable]!, settings)
      : startStandIn(settings));
  }

  start(changes?: Partial<AwsControllerOptions>): Promise<void> {
    return this.restart(changes);
  }

  stop(): Promise<void> {
    return this.kill();
  }

  async kill(): Promise<void> {
    const { running } = this;
    this.pastLogs = this.logs();
    this.running = undefined;
    await running?.kill();
  }

  /** Whether it has had a whole pass over the Service as given. For a real one, only whether it has fallen silent. */
  hasSynced(service: KubeObject): boolean {
    return this.running?.hasSynced(service) ?? false;
  }

  /** A stand-in logs only its errors. */
  logs(): string {
    return this.pastLogs + (this.running?.logs() ?? '');
  }
}

/** It serves the Nodes that `registerNodes` has made. */
export async function startAwsController(
  kind: ControllerKind,
  options: AwsControllerOptions,
): Promise<AwsController> {
  const controller = new AwsController(kind, options);
  await controller.start();
  return controller;
}
