import { z } from 'zod';
import type { Quota, Scope } from '../cloud.js';
import { unexpected, type Call, type ComputeApi } from './api.js';
import { placePath } from './collections.js';
import { EXTERNAL_IP, STATIC_IP } from './kinds.js';

const KINDS = new Map([
  ['IN_USE_ADDRESSES', EXTERNAL_IP],
  ['STATIC_ADDRESSES', STATIC_IP],
]);

const RegionSchema = z.object({
  quotas: z.array(z.object({ metric: z.string(), limit: z.number(), usage: z.number() })),
});

const room = ({ used, limit = Number.MAX_SAFE_INTEGER }: Quota): number => limit - used;

/** The controller reserves an address and then uses it, so a Service needs room in both quotas. This is the fuller. */
export async function readAddressQuota(api: ComputeApi, { project, region }: Scope): Promise<Quota> {
  const call: Call = { task: 'read the quota', method: 'GET', project, path: placePath(region) };
  const reply = await api.send(call);
  const rows = RegionSchema.safeParse(reply.body).data?.quotas ?? [];
  const [fullest] = [...KINDS]
    .flatMap(([wanted, kind]) =>
      rows
        .filter(({ metric }) => metric === wanted)
        .map(({ usage, limit }): Quota => ({ kind, used: usage, limit: limit < 0 ? undefined : limit })),
    )
    .sort((a, b) => room(a) - room(b));
  if (reply.status !== 200 || !fullest) throw unexpected(call, reply);
  return fullest;
}
