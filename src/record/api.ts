import { z } from 'zod';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import { SetupError } from '../support/errors.js';
import { GROUP } from '../support/names.js';
import { isInert, RecordBodySchema, type InertRecord, type LoadBalancerRecord } from './record.js';

const API_VERSION = `${GROUP}/v1alpha1`;
export const RECORDS = `/apis/${API_VERSION}/loadbalancerrecords`;

const StoredSchema = z.looseObject({ metadata: z.object({ name: z.string(), resourceVersion: z.string() }) });

/** Reads any stored record: one that this binary in this cluster must not act on comes out inert. */
export function recordSchema(
  clusterId: string,
  conventions: readonly string[],
): z.ZodType<LoadBalancerRecord | InertRecord> {
  return StoredSchema.transform((stored) => {
    const identity = { uid: stored.metadata.name, resourceVersion: stored.metadata.resourceVersion };
    const body = RecordBodySchema.safeParse(stored).data;
    if (!body) return { ...identity, inert: 'this version of Mooring cannot read it' };
    const { clusterID, convention } = body.spec;
    if (clusterID !== clusterId) return { ...identity, inert: `it was written in cluster ${clusterID}` };
    if (!conventions.includes(convention))
      return { ...identity, inert: `convention ${convention} is not enabled` };
    return { ...identity, ...body };
  });
}

/** Well within the shortest timeout that a webhook can have. */
const GLANCE = 500;

/** For advice that must not be late. Undefined for a record that is absent, inert, or not to be had at once. */
export async function glanceAtRecord(
  api: KubeApi,
  uid: string,
  schema: ReturnType<typeof recordSchema>,
): Promise<LoadBalancerRecord | undefined> {
  const stored = await api.get(`${RECORDS}/${encodeURIComponent(uid)}`, GLANCE).catch(() => undefined);
  const record = schema.safeParse(stored).data;
  return record && isInert(record) ? undefined : record;
}

/** Creates or replaces the record, and conflicts if anyone else has written it meanwhile. */
export async function saveRecord(api: KubeApi, record: LoadBalancerRecord): Promise<LoadBalancerRecord> {
  const { uid, resourceVersion, spec, status } = record;
  const reply =
    resourceVersion === ''
      ? await api.create(RECORDS, {
          apiVersion: API_VERSION,
          kind: 'LoadBalancerRecord',
          // Restored beside Services with new UIDs, a record would only describe what no longer exists.
          metadata: { name: uid, labels: { 'velero.io/exclude-from-backup': 'true' } },
          spec,
          status,
        })
      : await api.patch(`${RECORDS}/${uid}`, 'json', [
          { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
          { op: 'add', path: '/spec', value: spec },
          { op: 'add', path: '/status', value: status },
        ]);
  return { ...record, resourceVersion: StoredSchema.parse(reply).metadata.resourceVersion };
}

export const deleteRecord = (api: KubeApi, { uid, resourceVersion }: LoadBalancerRecord): Promise<void> =>
  api.delete(`${RECORDS}/${uid}`, resourceVersion);

/** Where records are kept. */
export interface RecordStore {
  path: string;
  labelSelector?: string;
  schema: typeof recordSchema;
  save: typeof saveRecord;
  delete: typeof deleteRecord;
}

export const CUSTOM_RESOURCES: RecordStore = {
  path: RECORDS,
  schema: recordSchema,
  save: saveRecord,
  delete: deleteRecord,
};

export async function requireRecordApi(api: KubeApi): Promise<void> {
  try {
    await api.list(RECORDS, { limit: '1' });
  } catch (error) {
    if (!isRefusal(error, 404)) throw cannot('list LoadBalancerRecords', error);
    throw new SetupError(
      `the CRD loadbalancerrecords.${GROUP} is not installed; install the Helm chart, which holds it`,
    );
  }
}
