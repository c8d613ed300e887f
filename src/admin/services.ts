import type { KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import { listAll } from '../kube/cache.js';
import { SERVICES } from '../kube/service-api.js';
import { ServiceSchema, type Named, type Service } from '../kube/service.js';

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
