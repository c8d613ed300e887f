/** What an administrator runs. */
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Report as DrainReport } from '../../../../src/drain/report.js';
import type { Report } from '../../../../src/sweep/report.js';
import { forgetDrain } from '../../../cluster/scenarios/harness/drain.js';
import { DELETE_UNTAGGED } from '../../../support/operator.js';
import { start } from '../../../support/program.js';
import type { AwsStage } from './stage.js';

/** A classic load balancer's ID has its creation time after its name. */
const finder =
  <T extends { id: string }>(all: T[]) =>
  ({ id }: { id: string }) =>
    all.find((each) => each.id.split('@')[0] === id);

export class Sweeper {
  constructor(
    private readonly stage: AwsStage,
    private readonly flags: string[] = [],
    private readonly env: NodeJS.ProcessEnv = {},
  ) {}

  /** For a cluster that is gone, by someone who has the account's credentials and no kubeconfig. */
  static ofGone(stage: AwsStage, name: string) {
    return new Sweeper(stage, ['--cluster-gone', `--cluster-name=${name}`], { KUBECONFIG: '' });
  }

  async report(...args: string[]) {
    const { plane, aws, cluster } = this.stage;
    const settings = [
      '--conventions=aws',
      `--aws-vpc-id=${cluster.vpc.id}`,
      `--cluster-name=${cluster.name}`,
    ];
    const command = ['sweep', '--cloud-qps=1000', '-ojson', ...settings, ...this.flags, ...args];
    const { code, stdout, stderr } = await start(plane, command, { ...aws.env(), ...this.env }).exited;
    if (stdout === '') throw new Error(`no report: ${stderr}`);
    const report: Report = JSON.parse(stdout);
    expect(report.problems).toEqual([]);
    return { code, report, about: finder(report.findings) };
  }

  /** Returns the flag that names the saved plan. */
  savePlan(plan: Report) {
    const path = join(this.stage.plane.directory, `${randomUUID()}.json`);
    writeFileSync(path, JSON.stringify(plan));
    return `--plan=${path}`;
  }

  /** Deletes all that the sweep can be made to, by a plan that nobody has read. */
  async recklessly() {
    const planned = await this.report('--min-age=0', '--include-untagged');
    if (planned.code === 0) return planned;
    return this.report(...DELETE_UNTAGGED, this.savePlan(planned.report));
  }
}

export async function sweepRecklessly(stage: AwsStage) {
  if (stage.mooring) await new Sweeper(stage).recklessly();
}

/** Drains with the install's settings, and insists on this exit code. Without Mooring, a person deletes these Services. */
export async function drain(stage: AwsStage, code: number, names: string[], ...flags: string[]) {
  const { plane, aws, team } = stage;
  stage.isClusterOver = true;
  if (!stage.mooring) return void (await Promise.all(names.map((name) => team.delete(name))));
  stage.afterwards(() => forgetDrain(plane));
  const command = ['drain', '--yes', '-ojson', '--timeout=90s', '--cloud-qps=1000', ...flags];
  const outcome = await start(plane, command, aws.env()).exited;
  expect(outcome.code, outcome.output).toBe(code);
  const report: DrainReport = JSON.parse(outcome.stdout);
  return { report, about: finder(report.resources) };
}
