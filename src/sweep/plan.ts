import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, SetupError } from '../support/errors.js';
import { jsonWeight } from '../support/json-weight.js';
import { sameJson } from '../support/values.js';
import { ReportSchema, type Report } from './report.js';

const REMAKE = 'make one with: mooring sweep -o json > plan.json';

/** About 40,000 findings. */
const LARGEST_PLAN_MIB = 32;

/** A report of the largest size has fewer objects, lists and keys than this. */
const HEAVIEST_PLAN = 2_500_000;

export async function readPlan(path: string): Promise<Report> {
  const largest = LARGEST_PLAN_MIB * 2 ** 20;
  const bytes = await buffer(createReadStream(path, { end: largest })).catch((error: unknown) => {
    throw new SetupError(`cannot read the plan: ${messageOf(error)}; ${REMAKE}`);
  });
  if (bytes.length > largest) {
    throw new SetupError(
      `the plan ${path} is larger than ${LARGEST_PLAN_MIB} MiB; leave out the findings that are no orphans`,
    );
  }
  if (jsonWeight(bytes) > HEAVIEST_PLAN)
    throw new SetupError(`the plan ${path} is not a sweep's report (it has too many parts); ${REMAKE}`);
  let json: unknown;
  try {
    json = JSON.parse(bytes.toString().trim());
  } catch {
    // The parser's message quotes the file, which may be a cloud.conf given by mistake.
    throw new SetupError(`the plan ${path} is not JSON; ${REMAKE}`);
  }
  const { data: plan, error } = ReportSchema.safeParse(json);
  if (!plan) {
    const field = error.issues[0]?.path.join('.') || 'its top level';
    throw new SetupError(`the plan ${path} is not a sweep's report (see ${field}); ${REMAKE}`);
  }
  if (!plan.complete) throw new SetupError(`the plan ${path} comes from an incomplete sweep; ${REMAKE}`);
  return plan;
}

const clusterOf = ({ clusterId, clusterNames = [] }: Report): string =>
  clusterId === null ? `the gone cluster named ${clusterNames.join(' or ')}` : `cluster ${clusterId}`;

/** A review holds only for the cluster and the project that were reviewed. */
export function requirePlanFits(plan: Report, report: Report): void {
  const [planned, swept] = [clusterOf(plan), clusterOf(report)];
  if (planned !== swept) {
    const source = report.clusterNames ? '--cluster-name' : 'the kubeconfig';
    throw new SetupError(`the plan is for ${planned}, not ${swept}; check ${source}`);
  }
  const stranger = report.scopes.find((scope) => !plan.scopes.some((each) => sameJson(each, scope)));
  if (stranger) {
    const { project, region } = stranger;
    throw new SetupError(
      `the plan was not made for project ${project} in ${region}; check the cloud's credentials`,
    );
  }
}
