import type { ServiceConvention } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import { listAll } from '../kube/cache.js';
import { SERVICES } from '../kube/service-api.js';
import { ServiceSchema, type Named, type Service } from '../kube/service.js';
import { isInert } from '../record/record.js';
import type { Stored } from './records.js';

const servicesIn = (namespace: string): string =>
  `/api/v1/namespaces/${encodeURIComponent(namespace)}/services`;

export async function listServices(api: KubeApi, namespace?: string): Promise<Service[]> {
  const path = namespace === undefined ? SERVICES : servicesIn(namespace);
  return (await attempt('list Services', listAll(api, path, ServiceSchema))).items;
}

export async function findService(api: KubeApi, { namespace, name }: Named): Promise<Service | undefined> {
  const reading = api.get(`${servicesIn(namespace)}/${encodeURIComponent(name)}`);
  return ServiceSchema.optional().parse(await attempt(`read Service ${namespace}/${name}`, reading));
}

/** For a command that has no settings. The record names the convention; without one, the Service must show it. */
export function conventionOf(
  service: Service | undefined,
  stored: Stored | undefined,
  conventions: readonly ServiceConvention[],
): ServiceConvention | undefined {
  if (stored && !isInert(stored)) return conventions.find(({ name }) => name === stored.spec.convention);
  const recognised = conventions.find((each) => service && each.recognises?.(service));
  return recognised ?? conventions.find((each) => !each.interpret);
}

/** Each Service as its controller sees it. */
export function interpreted(
  services: readonly Service[],
  records: readonly Stored[],
  conventions: readonly ServiceConvention[],
): Service[] {
  const recordOf = new Map(records.map((record) => [record.uid, record]));
  return services.map(
    (service) =>
      conventionOf(service, recordOf.get(service.uid), conventions)?.interpret?.(service) ?? service,
  );
}
