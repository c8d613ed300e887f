import { z } from 'zod';
import { interpreterOf, type Convention, type Source } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import { cachedOrParsed, listAll } from '../kube/cache.js';
import { cannot } from '../kube/connect.js';
import { NODES, Nodes, NodeSchema } from '../kube/node.js';
import { SERVICES } from '../kube/service-api.js';
import { AbridgedServiceSchema, type Service } from '../kube/service.js';
import { recordSchema } from '../record/api.js';
import { isInert, type LoadBalancerRecord } from '../record/record.js';
import { recordKeys, serviceKeys, type ClusterView } from '../record/references.js';
import { indexMentions, readSource } from '../record/sources.js';
import { Multimap } from '../support/multimap.js';
import { GROUP } from '../support/names.js';
import { unique } from '../support/values.js';

/** A cluster that answers. */
export interface Reachable {
  api: KubeApi;
  id: string;
  /** Only saves memory: an object is taken from here if the API server has just listed the same version. */
  cached?: () => Pick<ClusterView, 'service' | 'record'> | undefined;
}

/** All that can refer to a cloud resource, read from the API server itself and never from a cache. */
export interface View {
  services: Service[];
  records: LoadBalancerRecord[];
  nodes: Nodes;
  objects: Map<Source, unknown[]>;
  /** What could not be read. Any of it may refer to anything. */
  problems: string[];
}

const RECORDS: Source = { group: GROUP, plural: 'loadbalancerrecords' };

export async function readView(
  cluster: Reachable | undefined,
  conventions: readonly Convention[],
): Promise<View> {
  const view: View = { services: [], records: [], nodes: new Nodes([]), objects: new Map(), problems: [] };
  if (!cluster) return view;
  const { api, id } = cluster;
  const cached = cluster.cached?.();
  const attempt = (what: string, read: () => Promise<unknown>): Promise<unknown> =>
    read().catch((error: unknown) => view.problems.push(cannot(`read ${what}`, error).message));

  // Only what has backends rests on the Nodes, so their being unreadable is no problem yet.
  view.nodes = await listAll(api, NODES, NodeSchema).then(
    ({ items }) => new Nodes(items),
    (error: unknown) => new Nodes([], cannot('read Nodes', error).message),
  );
  // Services come before records: one that goes between the two reads is then seen, or has left its record.
  await attempt('Services', async () => {
    const schema = AbridgedServiceSchema.transform(interpreterOf(conventions));
    view.services = (
      await listAll(
        api,
        SERVICES,
        cachedOrParsed(schema, ({ uid }) => cached?.service(uid)),
      )
    ).items;
  });
  await attempt('LoadBalancerRecords', async () => {
    const names = conventions.map(({ name }) => name);
    const schema = cachedOrParsed(recordSchema(id, names), ({ name }) => cached?.record(name));
    for (const record of await readSource(api, RECORDS, schema)) {
      if (!isInert(record)) view.records.push(record);
      else
        view.problems.push(`record ${record.uid} is inert: ${record.inert}; mend that, or delete the record`);
    }
  });
  for (const source of unique(conventions.flatMap(({ sources = [] }) => sources))) {
    await attempt('path' in source ? source.path : `${source.plural}.${source.group}`, async () =>
      view.objects.set(source, await readSource(api, source, z.unknown())),
    );
  }
  return view;
}

export function indexView({ services, records, objects }: View): ClusterView {
  const [serviceOf, recordOf] = [byUid(services), byUid(records)];
  const index = new Multimap<string>();
  for (const service of services) index.add(serviceKeys(service), service.uid);
  for (const record of records) index.add(recordKeys(record), record.uid);
  const mentions = indexMentions([...objects.values()].flat());
  return {
    service: (uid) => serviceOf.get(uid),
    final: () => undefined,
    record: (uid) => recordOf.get(uid),
    find: (key) => [...index.get(key)],
    objectsMentioning: (key) => mentions.get(key),
  };
}

export const byUid = <Item extends { uid: string }>(items: readonly Item[]): Map<string, Item> =>
  new Map(items.map((item) => [item.uid, item]));
