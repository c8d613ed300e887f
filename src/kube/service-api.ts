import { CONDITION } from '../support/names.js';
import type { KubeApi } from './api.js';
import { ServiceSchema, type Condition, type Named, type Service } from './service.js';

export const SERVICES = '/api/v1/services';

const pathOf = ({ namespace, name }: Named): string =>
  `/api/v1/namespaces/${encodeURIComponent(namespace)}/services/${encodeURIComponent(name)}`;

export interface MetadataChange {
  finalizers: readonly string[];
  /** Null removes an annotation. Those not named stay as they are. */
  annotations: Readonly<Record<string, string | null>>;
}

export async function readService(api: KubeApi, named: Named): Promise<Service | undefined> {
  return ServiceSchema.optional().parse(await api.get(pathOf(named)));
}

/** Conflicts if the Service has changed at all, so that nothing is released on the strength of an old state. */
export async function changeMetadata(
  api: KubeApi,
  service: Service,
  change: MetadataChange,
): Promise<Service> {
  const metadata = { resourceVersion: service.resourceVersion, ...change };
  return ServiceSchema.parse(await api.patch(pathOf(service), 'merge', { metadata }));
}

/** Conflicts if the Service has changed at all, or another has taken its name. */
export const deleteService = (api: KubeApi, service: Service): Promise<void> =>
  api.delete(pathOf(service), service.resourceVersion, service.uid);

/** Sets or removes Mooring's condition, and leaves all others. */
export async function changeCondition(
  api: KubeApi,
  service: Service,
  condition: Condition | undefined,
): Promise<Service> {
  const patch = {
    metadata: { resourceVersion: service.resourceVersion },
    status: { conditions: [condition ?? { type: CONDITION, $patch: 'delete' }] },
  };
  return ServiceSchema.parse(await api.patch(`${pathOf(service)}/status`, 'strategic', patch));
}
