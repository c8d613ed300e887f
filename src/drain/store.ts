/** Where a drain writes down what a second run must know. */
import { z } from 'zod';
import { listRecords } from '../admin/records.js';
import type { KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import { CUSTOM_RESOURCES, recordSchema, type RecordStore } from '../record/api.js';
import { SetupError } from '../support/errors.js';
import { GROUP } from '../support/names.js';

/** A record is proof, so it must be where no Service's author can write. */
const PATH = '/api/v1/namespaces/kube-system/configmaps';
const NAME = 'mooring-drain';
const RECORD_LABEL = `${GROUP}/drain-record`;

function parsed(json: string | undefined): unknown {
  try {
    return JSON.parse(json ?? '');
  } catch {
    return undefined;
  }
}

const ConfigMapSchema = z.object({
  metadata: z.object({ name: z.string(), resourceVersion: z.string() }),
  data: z.record(z.string(), z.string()).default({}),
});

const AsCustomResource = ConfigMapSchema.transform(({ metadata, data }): unknown => ({
  metadata: { ...metadata, name: metadata.name.replace(`${NAME}-`, '') },
  spec: parsed(data.spec),
  status: parsed(data.status),
}));

/** The same records as an install's, one to a ConfigMap, for a cluster that lacks the CRD. */
export const CONFIG_MAPS: RecordStore = {
  path: PATH,
  labelSelector: RECORD_LABEL,
  schema: (clusterId, conventions) => AsCustomResource.pipe(recordSchema(clusterId, conventions)),
  async save(api, record) {
    const { uid, resourceVersion, spec, status } = record;
    const name = `${NAME}-${uid}`;
    const labels = { [RECORD_LABEL]: 'true', 'velero.io/exclude-from-backup': 'true' };
    const configMap = {
      metadata: { name, resourceVersion, labels },
      data: { spec: JSON.stringify(spec), status: JSON.stringify(status) },
    };
    const reply = await (resourceVersion
      ? api.replace(`${PATH}/${name}`, configMap)
      : api.create(PATH, configMap));
    return { ...record, resourceVersion: ConfigMapSchema.parse(reply).metadata.resourceVersion };
  },
  delete: (api, { uid, resourceVersion }) => api.delete(`${PATH}/${NAME}-${uid}`, resourceVersion),
};

export async function chooseStore(api: KubeApi): Promise<RecordStore> {
  const records = await listRecords(api);
  if (records === 'forbidden')
    throw new SetupError(
      "you may not list LoadBalancerRecords; a drain needs a cluster administrator's rights",
    );
  return records === 'not installed' ? CONFIG_MAPS : CUSTOM_RESOURCES;
}

const IdentitySchema = z.strictObject({
  formatVersion: z.literal(1),
  clusterID: z.string(),
  /** Absent unless something confirmed it. */
  clusterName: z.string().optional(),
  scope: z.object({ project: z.string(), region: z.string(), api: z.string().optional() }),
});

/** What the Services confirmed. Once they are gone, nothing else may tell right settings from wrong ones. */
export type Identity = z.infer<typeof IdentitySchema>;

export async function readIdentity(api: KubeApi, clusterId: string): Promise<Identity | undefined> {
  const stored = await attempt(`read the ConfigMap kube-system/${NAME}`, api.get(`${PATH}/${NAME}`));
  if (stored === undefined) return undefined;
  const identity = IdentitySchema.safeParse(parsed(ConfigMapSchema.parse(stored).data.identity)).data;
  if (!identity)
    throw new SetupError(`this version of Mooring cannot read the ConfigMap kube-system/${NAME}`);
  // One that came with a backup describes another cluster.
  return identity.clusterID === clusterId ? identity : undefined;
}

export async function saveIdentity(api: KubeApi, identity: Identity): Promise<void> {
  const configMap = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: NAME },
    data: { identity: JSON.stringify(identity) },
  };
  await attempt(`write the ConfigMap kube-system/${NAME}`, api.patch(`${PATH}/${NAME}`, 'apply', configMap));
}
