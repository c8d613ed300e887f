/** A person who drains a cluster, and what makes the lab's cluster usable again afterwards. */
import { expect } from 'vitest';
import type { Report } from '../../../../src/drain/report.js';
import type { ControlPlane } from '../../../lab/kube/index.js';
import { eventually } from '../../../lab/wait.js';
import { start } from '../../../support/program.js';
import { GRACE_MS, manifest } from './cluster.js';
import type { Stage } from './stage.js';

const KUBE_SYSTEM = 'namespaces/kube-system';
export const FREEZE = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/mooring-drain';
export const LEASE = `/apis/coordination.k8s.io/v1/${KUBE_SYSTEM}/leases/mooring`;

/** What the API server says to a new LoadBalancer Service. Undefined if it takes one. */
export const refusalIn = ({ api }: ControlPlane) =>
  api.create('/api/v1/namespaces/default/services?dryRun=All', manifest('probe')).then(
    () => undefined,
    (error: Error) => error.message,
  );

export async function forgetDrain(plane: ControlPlane) {
  await plane.api.delete(FREEZE);
  await plane.api.delete(FREEZE.replace('policybindings', 'policies'));
  await plane.api.delete(`/api/v1/${KUBE_SYSTEM}/configmaps?labelSelector=mooring.internal/drain-record`);
  await plane.api.delete(`/api/v1/${KUBE_SYSTEM}/configmaps/mooring-drain`);
  await eventually(async () => !(await refusalIn(plane))?.includes('mooring drain'));
}

export class Drainer {
  private constructor(
    private readonly plane: ControlPlane,
    readonly flags: string[],
  ) {}

  /** With an install, it takes the install's settings. */
  static async of(stage: Stage, flags?: string[]) {
    const { plane, mooring, gateway, clusterName } = stage;
    stage.afterwards(() => forgetDrain(plane));
    if (mooring) return new Drainer(plane, flags ?? []);
    const own = flags ?? [
      `--cluster-name=${clusterName}`,
      `--cloud-config=${await gateway.writeCloudConf()}`,
    ];
    return new Drainer(plane, [...own, `--controller-grace=${GRACE_MS}ms`, '--cloud-qps=1000']);
  }

  start(...args: string[]) {
    return start(this.plane, ['drain', '--timeout=2m', ...this.flags, ...args]);
  }

  /** Drains, and insists on this exit code. */
  async expect(code: number, ...args: string[]) {
    const outcome = await this.start('--yes', '-ojson', ...args).exited;
    expect(outcome.code, outcome.output).toBe(code);
    const report: Report = JSON.parse(outcome.stdout);
    const about = ({ id }: { id: string }) => report.resources.find((resource) => resource.id === id);
    return { ...outcome, report, about };
  }
}
