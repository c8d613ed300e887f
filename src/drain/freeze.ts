/** Refuses new LoadBalancer Services, so that nothing puts back what the drain deletes. It needs no Pod. */
import { z } from 'zod';
import type { ServiceConvention } from '../conventions/convention.js';
import { isTransient, KubeError, type KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';

const VERSION = 'admissionregistration.k8s.io/v1';
const NAME = 'mooring-drain';
const POLICIES = 'validatingadmissionpolicies';
const POLICY = `/apis/${VERSION}/${POLICIES}/${NAME}`;
const BINDING = `/apis/${VERSION}/validatingadmissionpolicybindings/${NAME}`;

const REFUSAL =
  'mooring drain is emptying this cluster, so it takes no new LoadBalancer Service. To lift that: mooring drain --undo';

/** An API server loads a new policy within a second or two. */
const TAKES_EFFECT = { within: 30_000, poll: 100 };

function wantsLoadBalancer(variable: string, conventions: readonly ServiceConvention[]): string {
  const otherTypes = conventions.flatMap((each) => each.servesAnyTypeIf?.(variable) ?? []);
  return `(${[`${variable}.spec.type == 'LoadBalancer'`, ...otherTypes].join(' || ')})`;
}

const policyFor = (conventions: readonly ServiceConvention[]): object => ({
  apiVersion: VERSION,
  kind: 'ValidatingAdmissionPolicy',
  metadata: { name: NAME },
  spec: {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [
        { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['services'] },
      ],
    },
    validations: [
      {
        // A Service that is a LoadBalancer already must still be able to change, and to lose its finalizers.
        expression: `!${wantsLoadBalancer('object', conventions)} || (oldObject != null && ${wantsLoadBalancer('oldObject', conventions)})`,
        message: REFUSAL,
        reason: 'Forbidden',
      },
    ],
  },
});

const binding = {
  apiVersion: VERSION,
  kind: 'ValidatingAdmissionPolicyBinding',
  metadata: { name: NAME },
  spec: { policyName: NAME, validationActions: ['Deny'] },
};

const KindsSchema = z.object({ resources: z.array(z.object({ name: z.string() })) });

async function hasPolicies(api: KubeApi): Promise<boolean> {
  const kinds = await attempt('ask which kinds the API server has', api.list(`/apis/${VERSION}`));
  return KindsSchema.parse(kinds).resources.some(({ name }) => name === POLICIES);
}

/** What the API server says to a new LoadBalancer Service, in a dry run. Undefined if it would take one. */
async function refusalOfNewService(api: KubeApi): Promise<string | undefined> {
  const probe = {
    metadata: { generateName: `${NAME}-` },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  };
  try {
    await api.create('/api/v1/namespaces/kube-system/services', probe, { dryRun: 'All' });
    return undefined;
  } catch (error) {
    if (error instanceof KubeError || isTransient(error)) return messageOf(error);
    throw error;
  }
}

/** Gives the last answer if it never came to that. */
async function untilFrozenIs(wanted: boolean, api: KubeApi, clock: Clock): Promise<string | undefined> {
  const deadline = clock.monotonic() + TAKES_EFFECT.within;
  for (;;) {
    const answer = (await refusalOfNewService(api)) ?? 'it would be created';
    if (answer.includes(REFUSAL) === wanted) return undefined;
    if (clock.monotonic() >= deadline) return answer;
    await clock.sleep(TAKES_EFFECT.poll);
  }
}

/** Returns once a new Service is really refused, or with the reason why it is not. */
export async function freeze(
  api: KubeApi,
  clock: Clock,
  conventions: readonly ServiceConvention[],
): Promise<string | undefined> {
  if (!(await hasPolicies(api)))
    return 'this cluster has no ValidatingAdmissionPolicy, which came with Kubernetes 1.30';
  await attempt(
    `write the ValidatingAdmissionPolicy ${NAME}`,
    api.patch(POLICY, 'apply', policyFor(conventions)),
  );
  await attempt(`write the ValidatingAdmissionPolicyBinding ${NAME}`, api.patch(BINDING, 'apply', binding));
  const answer = await untilFrozenIs(true, api, clock);
  return (
    answer &&
    `the policy ${NAME} was not seen to take effect; of a trial Service, the API server says: ${answer}`
  );
}

/** False if there was no freeze. */
export async function unfreeze(api: KubeApi, clock: Clock): Promise<boolean> {
  if (!(await hasPolicies(api))) return false;
  const wasFrozen =
    (await attempt(`read the ValidatingAdmissionPolicy ${NAME}`, api.get(POLICY))) !== undefined;
  for (const path of [BINDING, POLICY]) await attempt('lift the freeze', api.delete(path));
  const answer = await untilFrozenIs(false, api, clock);
  if (answer !== undefined)
    throw new Error(`the policy is deleted, but the API server still says: ${answer}`);
  return wasFrozen;
}
