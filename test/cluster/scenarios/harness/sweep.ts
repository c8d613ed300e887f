import { expect } from 'vitest';
import { DELETE_UNTAGGED, Operator } from '../../../support/operator.js';
import type { Stage } from './stage.js';

export const operatorOf = ({ plane, gateway, clusterName }: Stage) =>
  new Operator(plane, gateway, { MOORING_CLUSTER_NAME: clusterName });

/** Someone who has the cloud's credentials and no cluster. */
export const outsiderOf = ({ plane, gateway }: Stage) => new Operator(plane, gateway, { KUBECONFIG: '' });

/** Deletes all that the sweep can be made to: untagged resources too, by a plan that nobody has read. */
export async function sweepRecklessly(operator: Operator, ...flags: string[]) {
  const { report } = await operator.report('--min-age=0', '--include-untagged', ...flags);
  const swept = await operator.report(...DELETE_UNTAGGED, await operator.savePlan(report), ...flags);
  expect(swept.report.problems).toEqual([]);
  return swept;
}

/** Even a reckless sweep leaves these, and its report gives this verdict for each. */
export async function expectSweepToSpare(stage: Stage, spared: [{ id: string }[], verdict: string][]) {
  if (!stage.mooring) return;
  const { about } = await sweepRecklessly(operatorOf(stage));
  const wanted = spared.flatMap(([resources, verdict]) =>
    resources.map(({ id }) => ({ id, verdict, deletion: null, message: expect.stringMatching(/\w/) })),
  );
  expect(wanted.map(about)).toMatchObject(wanted);
}
