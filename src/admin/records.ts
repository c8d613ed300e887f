import { z } from 'zod';
import { RECORDS } from '../record/api.js';
import {
  isInert,
  RecordBodySchema,
  type Entry,
  type InertRecord,
  type LoadBalancerRecord,
} from '../record/record.js';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { cannot } from '../kube/connect.js';
import { fullName, type Named } from '../kube/service.js';
import { SetupError } from '../support/errors.js';

/** Unlike the guard, which must not act on them, a person is shown other clusters' records too. */
const StoredSchema = z
  .looseObject({ metadata: z.object({ name: z.string(), resourceVersion: z.string() }) })
  .transform((stored): LoadBalancerRecord | InertRecord => ({
    uid: stored.metadata.name,
    resourceVersion: stored.metadata.resourceVersion,
    ...(RecordBodySchema.safeParse(stored).data ?? { inert: 'this version of Mooring cannot read it' }),
  }));

export type Stored = z.infer<typeof StoredSchema>;

export type Records = Stored[] | 'not installed' | 'forbidden';

export async function listRecords(api: KubeApi): Promise<Records> {
  try {
    return (await listAll(api, RECORDS, StoredSchema)).items;
  } catch (error) {
    if (isRefusal(error, 404)) return 'not installed';
    if (isRefusal(error, 403)) return 'forbidden';
    throw cannot('list LoadBalancerRecords', error);
  }
}

/** What is, or may be, the Service's own and has not been seen to go. */
export const heldResources = ({ status }: LoadBalancerRecord): Entry[] =>
  status.resources.filter(
    ({ gone, verdict }) => !gone && (verdict === 'owned' || verdict === 'unknown' || verdict === 'unproven'),
  );

/** For the commands that can do nothing without them. */
export async function requireRecords(api: KubeApi): Promise<Stored[]> {
  const records = await listRecords(api);
  if (records === 'not installed') {
    throw new SetupError('Mooring is not installed here, so there are no records; "sweep" needs no install');
  }
  if (records === 'forbidden') {
    throw new SetupError('you may not list LoadBalancerRecords; "explain NAME" needs only the namespace');
  }
  return records;
}

/** The records of every Service that has had this name, the latest first. The name may also be a record's own. */
export function recordsNamed(records: readonly Stored[], named: Named): Stored[] {
  const createdAt = (record: Stored): number =>
    isInert(record) ? 0 : Date.parse(record.spec.service.createdAt);
  return records
    .filter(
      (record) =>
        record.uid === named.name || (!isInert(record) && fullName(record.spec.service) === fullName(named)),
    )
    .sort((a, b) => createdAt(b) - createdAt(a));
}
