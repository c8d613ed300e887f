import { clusterIdOf, CONFIG_MAPS, INGRESS_UID } from '../clouds/gce/cluster-id.js';
import { FIREWALL, FORWARDING_RULE } from '../clouds/gce/kinds.js';
import { isIngressGces } from '../conventions/gce/index.js';
import type { LoadBalancerRecord } from '../record/record.js';
import type { KubeApi } from '../kube/api.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import { listed, oneLine } from '../support/text.js';
import { ok, skipped, warning, type Check } from './check.js';

export async function checkIngressUid(api: KubeApi): Promise<Check> {
  const id = clusterIdOf(await api.get(`${CONFIG_MAPS}/${INGRESS_UID}`));
  if (id) return ok(INGRESS_UID, `the controller's cluster ID is ${oneLine(id, 80)}`);
  return warning(
    INGRESS_UID,
    `ConfigMap kube-system/${INGRESS_UID} is missing or empty, so no shared health check is ever deleted`,
    'the cloud controller writes it: check that it runs, and create a LoadBalancer Service',
  );
}

/** Every working load balancer has both. From the wrong place they look absent, and no read fails. */
const EXPECTED = [
  {
    kind: FORWARDING_RULE,
    fix: "check --gce-project and --gce-region (the chart's gce.project and gce.region)",
  },
  { kind: FIREWALL, fix: "on a Shared VPC, set --gce-network-project (the chart's gce.networkProject)" },
];

export function checkRecorded(services: readonly Service[], records: readonly LoadBalancerRecord[]): Check[] {
  const entries = new Map(records.map(({ uid, status }) => [uid, status.resources]));
  const served = services.filter(
    (service) =>
      wantsLoadBalancer(service) &&
      !isIngressGces(service) &&
      service.addresses.length > 0 &&
      entries.has(service.uid),
  );
  return EXPECTED.map(({ kind, fix }) => {
    const name = `${kind}s`;
    if (served.length === 0) return skipped(name, 'no Service has both an address and a record');
    const lacking = served.filter(({ uid }) => !entries.get(uid)?.some((entry) => entry.kind === kind));
    return lacking.length === 0
      ? ok(name, 'one is recorded for each Service that has an address')
      : warning(name, `none is recorded for ${listed(lacking.map(fullName))}`, fix);
  });
}
