import type { Resource } from '../clouds/cloud.js';
import type { ServiceConvention } from '../conventions/convention.js';
import type { ClusterNames } from '../ownership/unit.js';
import type { Service } from '../kube/service.js';
import { Multimap } from '../support/multimap.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { failure, ok, skipped, warning, type Check } from '../support/check.js';

const NAME = 'cluster name';
const KUBESPRAYS_NAME = 'cluster.local';

export interface NameCheckInput {
  convention: ServiceConvention;
  names: ClusterNames;
  services: readonly Service[] | undefined;
  resources: readonly Resource[] | undefined;
}

/** Compares the configured name with the one on what really serves the Services, found by their addresses. */
export function checkClusterName({ convention, names, services, resources }: NameCheckInput): Check {
  const { current: configured, former: formerNames } = names;
  const defaults = [convention.defaultClusterName, KUBESPRAYS_NAME];
  const inUse = unique(
    servingResources(services ?? [], resources ?? []).flatMap(
      ({ service, resource }) => convention.clusterNameOn(resource, service) ?? [],
    ),
  );
  const seen = `the Services' load balancers are marked ${listed(inUse.map((name) => `"${name}"`))}`;
  const fix = `set --cluster-name (the chart's clusterName) to ${inUse[0] ?? "the cloud controller's own"}`;

  if (configured === undefined) {
    return warning(NAME, `none is given${inUse.length > 0 ? `, and ${seen}` : ''}`, fix);
  }
  const strange = inUse.filter((name) => name !== configured && !formerNames.includes(name));
  if (strange.length > 0) {
    const [other = ''] = strange;
    return (strange.length === inUse.length ? failure : warning)(
      NAME,
      `it is "${configured}", but ${seen}`,
      `if this cluster's controller is called ${other} now, set --cluster-name (the chart's clusterName) to ${other}; ` +
        `if it once was, add ${other} to --former-cluster-names (formerClusterNames); never give another cluster's name`,
    );
  }
  const common = [configured, ...formerNames].find((name) => defaults.includes(name));
  if (common !== undefined) {
    return warning(
      NAME,
      `"${common}" is the default of some installers, so other clusters in this cloud may share it`,
      'Mooring leaves more for you to judge under a shared name; give each new cluster a name of its own',
    );
  }
  return inUse.length > 0
    ? ok(NAME, seen)
    : skipped(NAME, `no Service's load balancer bears a name to compare "${configured}" with`);
}

/** What has a Service's address, and whatever uses the thing to which that is attached. */
export function servingResources(
  services: readonly Service[],
  resources: readonly Resource[],
): { service: Service; resource: Resource }[] {
  const index = new Multimap<Resource>();
  for (const resource of resources) index.add([resource.address ?? [], resource.uses ?? []].flat(), resource);
  return services.flatMap((service) =>
    service.addresses
      .flatMap((address) => index.get(address))
      .flatMap((resource) => [resource, ...index.get(resource.parent ?? '')])
      .map((resource) => ({ service, resource })),
  );
}
