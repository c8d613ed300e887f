/** The objects besides Services that a convention wants read. */
import { z } from 'zod';
import type { Source } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { mentionsIn } from '../kube/mentions.js';
import { fullName } from '../kube/service.js';
import { Multimap } from '../support/multimap.js';

const GroupsSchema = z.object({
  groups: z.array(z.object({ name: z.string(), versions: z.array(z.object({ groupVersion: z.string() })) })),
});
const KindsSchema = z.object({ resources: z.array(z.object({ name: z.string() })) });

/** A kind is missing only when discovery says so. A 404 can come from anywhere. */
export async function readSource<Item>(
  api: KubeApi,
  source: Source,
  schema: z.ZodType<Item>,
): Promise<Item[]> {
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

const ObjectSchema = z.looseObject({
  kind: z.string().default('object'),
  metadata: z.object({ namespace: z.string().default(''), name: z.string() }),
});

/** From each ID or address to the objects that mention it. */
export function indexMentions(objects: readonly unknown[]): Multimap<string> {
  const index = new Multimap<string>();
  for (const object of objects) {
    const { kind, metadata, ...content } = ObjectSchema.parse(object);
    index.add(mentionsIn(content), `${kind} ${fullName(metadata)}`);
  }
  return index;
}
