/** Whether the instances behind a load balancer still exist. One that is stopped does. */
import { z } from 'zod';
import type { Backend, Presence, Resource } from '../cloud.js';
import { unexpected, type Call, type ComputeApi } from './api.js';
import { isOwnNotFound } from './replies.js';

const MEMBER =
  /\/projects\/(?<project>[\w.:-]+)\/(?<path>zones\/[\w-]+\/(?<key>instances|instanceGroups)\/[\w-]+)$/;

const RowSchema = z.object({ name: z.string(), size: z.int().optional() });

/** A cluster's pools all have the same instances, so each is read once. A pool with a live one is read no further. */
export async function withPresence(api: ComputeApi, resources: readonly Resource[]): Promise<Resource[]> {
  const known = new Map<string, Backend[]>();
  const checked: Resource[] = [];
  for (const resource of resources) {
    const backends: Backend[] = [];
    for (const link of resource.members ?? []) {
      const found = known.get(link) ?? (await backendsAt(api, link));
      known.set(link, found);
      backends.push(...found);
      if (found.some(({ presence }) => presence?.state === 'present')) break;
    }
    checked.push(resource.members ? { ...resource, backends } : resource);
  }
  return checked;
}

/** An instance leaves its group when it is deleted, so an empty group is no backend at all. */
async function backendsAt(api: ComputeApi, link: string): Promise<Backend[]> {
  const server = link.split('/').at(-1) ?? '';
  const backend = (presence: Presence): Backend[] => [{ server, presence }];
  const { project, path, key } = MEMBER.exec(link)?.groups ?? {};
  if (!project || !path) return backend({ state: 'unknown', why: `${server} is no instance or zonal group` });

  const call: Call = { task: `read ${path}`, method: 'GET', project, path };
  const reply = await api.send(call);
  if (isOwnNotFound(reply, path)) return backend({ state: 'absent' });
  const row = RowSchema.safeParse(reply.body).data;
  if (reply.status !== 200 || row?.name !== server) throw unexpected(call, reply);
  return key === 'instanceGroups' && !row.size ? [] : backend({ state: 'present' });
}
