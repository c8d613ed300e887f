import type { KubeApi } from '../kube/api.js';
import { isHeld, ServiceSchema } from '../kube/service.js';
import { WEBHOOK_RESOURCES, type Install } from '../admin/install.js';
import { messageOf } from '../support/errors.js';
import type { Mode } from '../kube/policy.js';
import { failure, ok, skipped, type Check } from '../support/check.js';

const NAME = 'webhook';
const UNSTAMPED = 'it did not stamp';

const PROBE = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { generateName: 'mooring-doctor-' },
  spec: { type: 'LoadBalancer', allocateLoadBalancerNodePorts: false, ports: [{ port: 80 }] },
};

/** The webhook fails open, so only a stamp on the reply shows that the API server reached it. */
export async function checkWebhook(
  api: KubeApi,
  install: Install,
  mode: Mode,
  namespace: string,
): Promise<Check> {
  const missing = WEBHOOK_RESOURCES.filter(
    (each) => !install.configurations.some(({ resource }) => resource === each),
  );
  if (missing.length > 0) {
    const message = `there is no ${missing.map((resource) => `${resource}/${install.name}`).join(' and no ')}`;
    return failure(NAME, message, '"helm upgrade" puts the chart\'s objects back');
  }
  const fix =
    `check that Mooring's Pods are ready, and that the API server can reach Service ${install.namespace}/${install.name} ` +
    "(firewall, NetworkPolicy, or the chart's hostNetwork)";
  let reply: unknown;
  try {
    // The webhook passes over what comes from Mooring's own field manager.
    const query = { dryRun: 'All', fieldManager: 'mooring-doctor' };
    reply = await api.create(`/api/v1/namespaces/${namespace}/services`, PROBE, query);
  } catch (error) {
    if (/failed calling webhook "\w+\.mooring\./.test(messageOf(error)))
      return failure(NAME, messageOf(error), fix);
    throw error;
  }
  const probe = `a dry-run Service in namespace ${namespace}`;
  if (isHeld(ServiceSchema.parse(reply))) return ok(NAME, `it stamped ${probe}`);
  if (mode === 'audit')
    return skipped(NAME, 'audit mode stamps nothing, so a dry run cannot show that it answers');
  return failure(
    NAME,
    `${UNSTAMPED} ${probe}`,
    `${fix}; if it is set to leave that namespace out, pass --probe-namespace`,
  );
}

/** For an install whose only controller turns out to be switched off. */
export const excusingNoStamp = (check: Check): Check =>
  check.name === NAME && check.message.startsWith(UNSTAMPED)
    ? skipped(NAME, 'no Service is to be stamped, so a dry run cannot show that it answers')
    : check;
