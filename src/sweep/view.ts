import { z } from 'zod';
import type { Source } from '../conventions/sweeper.js';
import { recordSchema } from '../record/api.js';
import { isInert, type LoadBalancerRecord } from '../record/record.js';
import type { KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { cannot } from '../kube/connect.js';
import { SERVICES } from '../kube/service-api.js';
import { ServiceSchema, type Service } from '../kube/service.js';
import { GROUP } from '../support/names.js';

/** A cluster that answers. */
export interface Reachable {
  api: KubeApi;
  id: string;
}

/** All that can refer to a cloud resource, read from the API server itself and never from a cache. */
export interface View {
  services: (Service & { externalIPs: readonly string[] })[];
  records: LoadBalancerRecord[];
  objects: Map<Source, unknown[]>;
  /** What could not be read. Any of it may refer to anything. */
  problems: string[];
}

const RECORDS: Source = { group: GROUP, plural: 'loadbalancerrecords' };

const ReferringServiceSchema = z
  .looseObject({ spec: z.looseObject({ externalIPs: z.array(z.string()).nullish() }) })
  .transform((stored) => ({ ...ServiceSchema.parse(stored), externalIPs: stored.spec.externalIPs ?? [] }));

export async function readView(
  cluster: Reachable | undefined,
  conventions: readonly string[],
  sources: readonly Source[],
): Promise<View> {
  const view: View = { services: [], records: [], objects: new Map(), problems: [] };
  if (!cluster) return view;
  const { api, id } = cluster;
  const attempt = (what: string, read: () => Promise<unknown>): Promise<unknown> =>
    read().catch((error: unknown) => view.problems.push(cannot(`read ${what}`, error).message));

  // Services first: one that goes between the two reads is then seen, or has left its record.
  await attempt('Services', async () => {
    view.services = (await listAll(api, SERVICES, ReferringServiceSchema)).items;
  });
  await attempt('LoadBalancerRecords', async () => {
    for (const record of await readSource(api, RECORDS, recordSchema(id, conventions))) {
      if (!isInert(record)) view.records.push(record);
      else
        view.problems.push(`record ${record.uid} is inert: ${record.inert}; mend that, or delete the record`);
    }
  });
  for (const source of sources) {
    await attempt('path' in source ? source.path : `${source.plural}.${source.group}`, async () =>
      view.objects.set(source, await readSource(api, source, z.unknown())),
    );
  }
  return view;
}

const GroupsSchema = z.object({
  groups: z.array(z.object({ name: z.string(), versions: z.array(z.object({ groupVersion: z.string() })) })),
});
const KindsSchema = z.object({ resources: z.array(z.object({ name: z.string() })) });

/** A kind is missing only when discovery says so. A 404 can come from anywhere. */
async function readSource<Item>(api: KubeApi, source: Source, schema: z.ZodType<Item>): Promise<Item[]> {
  if ('path' in source) {
    const object = await api.get(source.path);
    return object === undefined ? [] : [schema.parse(object)];
  }
  const group = GroupsSchema.parse(await api.list('/apis')).groups.find(({ name }) => name === source.group);
  for (const { groupVersion } of group?.versions ?? []) {
    const { resources } = KindsSchema.parse(await api.list(`/apis/${groupVersion}`));
    if (resources.some(({ name }) => name === source.plural)) {
      return (await listAll(api, `/apis/${groupVersion}/${source.plural}`, schema)).items;
    }
  }
  return [];
}
