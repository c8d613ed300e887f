import { statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Node } from '../../kube/node.js';
import { failure, ok, skipped, warning, type Check } from '../../support/check.js';
import { messageOf } from '../../support/errors.js';
import type { Environment } from '../../support/proxy.js';
import { listed } from '../../support/text.js';
import { unique } from '../../support/values.js';
import type { CloudDoctor, Look } from '../provider.js';
import { INTERFACE, LOAD_BALANCER, TARGET_GROUP } from './kinds.js';
import type { AwsFlags } from './settings.js';

const CREDENTIAL_VARIABLES = [
  'AWS_ACCESS_KEY_ID',
  'AWS_PROFILE',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'AWS_CONTAINER_CREDENTIALS_FULL_URI',
  'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
];

function hasContent(path: string): boolean {
  try {
    return statSync(path).size > 0;
  } catch {
    return false;
  }
}

/** Every source that the SDK tries, but the instance's metadata. */
const findsCredential = (env: Environment): boolean =>
  CREDENTIAL_VARIABLES.some((name) => env[name]) ||
  hasContent(env.AWS_SHARED_CREDENTIALS_FILE || join(homedir(), '.aws', 'credentials')) ||
  hasContent(env.AWS_CONFIG_FILE || join(homedir(), '.aws', 'config'));

const NO_CREDENTIAL = warning(
  'credentials',
  'there are none here, so AWS is not checked',
  "set AWS_PROFILE or AWS_ACCESS_KEY_ID, or run doctor in Mooring's Pod; an instance's role takes --aws-node-role",
);

const FIXES = {
  region: "--aws-region (the chart's aws.region)",
  vpc: "--aws-vpc-id (the chart's aws.vpcId)",
  policy: 'attach the policy in charts/mooring/aws/iam-read-only.json, or iam-policy.json to delete too',
};

export const awsDoctor: CloudDoctor<AwsFlags> = {
  credentialFlag: 'AWS_PROFILE',
  credentialFlags: ['--aws-node-role'],
  findsCredential,
  credentialFile: () => undefined,
  namesCredential: ({ awsNodeRole = false }) => awsNodeRole,
  movePaths: () => ({}),
  // A person's machine is not asked for an instance's metadata unless they say so.
  outsideThePod: { awsNodeRole: undefined },
  hasLogin: true,
  refusesOtherScopes: true,
  whyNotChecked: ({ awsNodeRole }, env) => (awsNodeRole || findsCredential(env) ? undefined : NO_CREDENTIAL),
  fixForRead,
  lookChecks: async (look) => [checkRegion(look), checkVpc(look), await checkDetails(look)],
};

function fixForRead(problem: string): string | undefined {
  if (/\b(?:AccessDenied\w*|UnauthorizedOperation)\b/.test(problem)) return FIXES.policy;
  if (problem.includes('there are no credentials'))
    return "give Mooring's ServiceAccount a role by Pod Identity or IRSA, and restart its Pods";
  return /has no vpc-/.test(problem)
    ? `correct ${FIXES.vpc} or ${FIXES.region}; if both are right, use credentials for the cluster's account`
    : undefined;
}

/** A Fargate Node's providerID has a zone too, but no instance. */
const placeOf = ({ providerID = '', server = '' }: Node): { region?: string; instance?: string } => ({
  region: /^aws:\/\/[^/]*\/([a-z]+(?:-[a-z]+)+?-\d+)/.exec(providerID)?.[1],
  instance: providerID.startsWith('aws://') && /^i-[0-9a-f]+$/.test(server) ? server : undefined,
});

function checkRegion({ session: { scope }, nodes }: Look): Check {
  const regions = unique(nodes.flatMap((node) => placeOf(node).region ?? []));
  const [theirs] = regions;
  if (theirs === undefined) return skipped('region', `no Node names a zone to compare ${scope.region} with`);
  if (regions.includes(scope.region)) return ok('region', `the Nodes are in ${scope.region}`);
  const message = `it is ${scope.region}, but the Nodes are in ${listed(regions)}`;
  return failure('region', message, `set ${FIXES.region} to ${theirs}`);
}

/** In another VPC of the account every read works, and all of this cluster's resources look absent. */
function checkVpc({ session: { scope }, nodes, resources }: Look): Check {
  const vpc = scope.api ?? '';
  const instances = nodes.flatMap((node) => placeOf(node).instance ?? []);
  if (!resources) return skipped('vpc', 'not every read worked');
  const [first] = instances;
  if (first === undefined) return skipped('vpc', `no Node names an instance to look for in ${vpc}`);
  const present = new Set(resources.flatMap(({ kind, parent }) => (kind === INTERFACE ? parent : [])));
  if (instances.some((id) => present.has(id))) return ok('vpc', `the Nodes are in ${vpc}`);
  return failure(
    'vpc',
    `${vpc} of account ${scope.project} has none of the Nodes' instances`,
    `set ${FIXES.vpc} to the VPC of instance ${first}, and use credentials for its account`,
  );
}

/** These are the reads that no listing makes. A right to delete cannot be tested without deleting. */
async function checkDetails({ session, resources }: Look): Promise<Check> {
  const name = 'iam';
  if (!resources) return skipped(name, 'not every read worked');
  const samples = [LOAD_BALANCER, TARGET_GROUP].flatMap(
    (wanted) => resources.find(({ kind }) => kind === wanted) ?? [],
  );
  const reads = await Promise.allSettled(samples.map((each) => session.withBackends(each)));
  const problem = reads
    .flatMap((each) => (each.status === 'rejected' ? messageOf(each.reason) : []))
    .join('; ');
  if (problem) return failure(name, problem, fixForRead(problem) ?? 'run doctor again');
  return samples.length < 2
    ? skipped(
        name,
        'it takes a network load balancer to try every read; the rights to delete are never tried',
      )
    : ok(name, 'every read is allowed; the rights to delete are never tried');
}
